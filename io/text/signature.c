#include "io/text/signature.h"

#include <string.h>

#include "base/types.h"

#define PIPED ", which can come through a pipe: duckdb -csv -c \"FROM 'FILE'\" | tgpipe import - -o DATA.h5"
#define EXPORTED "; export its events as CSV"

const char tg_packed_twice[] = "packed twice; unpack the outer layer";

static const struct {
    const char *mark, *name;
} signatures[] = {
    {"PAR1\x15", "Parquet" PIPED},
    {"[{", "one JSON array, and not JSON Lines" PIPED},
    {"[\n", "one JSON array, and not JSON Lines" PIPED},
    {"[\r", "one JSON array, and not JSON Lines" PIPED},
    {"{\n", "one JSON document, and not JSON Lines" PIPED},
    {"{\r", "one JSON document, and not JSON Lines" PIPED},
    {"\x89HDF\r\n", "an HDF5 file, not text; a data set needs no importing, and `tgpipe inspect` checks one"},
    {"\x93NUMPY", "a NumPy array, not text; {edge-features} and {node-features} take those"},
    {"\xd0\xcf\x11\xe0", "a spreadsheet; save it as CSV"},
    {"ARROW1", "an Arrow or Feather file" EXPORTED},
    {"Obj\x01", "an Avro file" EXPORTED},
    {"SQLite format 3", "an SQLite database" EXPORTED},
    {"\x80\x04\x95", "a Python pickle" EXPORTED},
    {"\x80\x05\x95", "a Python pickle" EXPORTED},
    {"MATLAB 5", "a MATLAB file" EXPORTED},
    {"\xd4\xc3\xb2\xa1", "a packet capture" EXPORTED},
    {"\n\r\r\n", "a packet capture" EXPORTED},
    {"<?xml", "XML, such as GraphML or GEXF" EXPORTED},
    {"<graphml", "GraphML" EXPORTED},
    {"graph [", "GML" EXPORTED},
    {"*Vertices", "a Pajek network" EXPORTED},
    {"*vertices", "a Pajek network" EXPORTED},
    {"<!DOCTYPE", "a web page; was its download refused?"},
    {"<!doctype", "a web page; was its download refused?"},
    {"<html", "a web page; was its download refused?"},
    {"version https://git-lfs", "a Git LFS pointer; fetch the file with `git lfs pull`"},
    {"7z\xbc\xaf", "a 7z archive; unpack it"},
    {"Rar!\x1a", "a RAR archive; unpack it"},
    {"\x1f\x8b", tg_packed_twice},
    {"PK\x03\x04", tg_packed_twice},
    {"BZh91AY", tg_packed_twice},
    {"\xfd\x37zXZ", tg_packed_twice},
    {"\x28\xb5\x2f\xfd", tg_packed_twice},
};

const char *tg_signature_name(const char *start, size_t size)
{
    for (int i = 0; i < TG_COUNT(signatures); i++) {
        const size_t length = strlen(signatures[i].mark);
        if (size >= length && !memcmp(start, signatures[i].mark, length)) return signatures[i].name;
    }
    return NULL;
}
