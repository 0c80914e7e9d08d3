#include "io/hdf5/partition_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "io/hdf5/h5.h"

static const char owners_name[] = "/owner";

static tg_short_text fingerprint_text(uint64_t fingerprint)
{
    tg_short_text result;
    snprintf(result.text, sizeof result.text, "%016" PRIx64, fingerprint);
    return result;
}

tg_status tg_partition_table_write(const char *path, const tg_partition_scope *scope, const char *method,
                                   const int32_t *owners)
{
    tg_h5_file file;
    if (tg_h5_create(&file, path, TG_PARTITION_TABLE_FORMAT, NULL)) return tg_h5_close(&file, TG_OK);
    tg_h5_set_text(&file, "/", "method", method);
    tg_h5_set_integer(&file, "/", "parts", scope->parts);
    tg_h5_set_integer(&file, "/data", "events", scope->events);
    tg_h5_set_integer(&file, "/data", "nodes", scope->nodes);
    tg_h5_set_text(&file, "/data", "fingerprint", fingerprint_text(scope->fingerprint).text);
    tg_h5_put(&file, owners_name, H5T_NATIVE_INT32, scope->nodes, 0, owners);
    return tg_h5_close(&file, TG_OK);
}

/* Why `name` couldn't be read. */
static tg_status lacks(const tg_h5_file *file, const char *name)
{
    if (file->status) return file->status;
    return tg_fail(TG_BAD_INPUT, "%s is not a partition table: it has no %s; `tgpipe partition` makes one",
                   file->path.text, name);
}

static tg_status check_parts(tg_h5_file *file, int ranks)
{
    int64_t parts = 0;
    if (!tg_h5_get(file, "/", "parts", H5T_NATIVE_INT64, &parts)) return lacks(file, "attribute parts");
    if (parts == ranks) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "%s was made for %" PRId64 " rank%s, and this job has %d; make a table with {parts} %d",
                   file->path.text, parts, parts == 1 ? "" : "s", ranks, ranks);
}

static tg_status check_data(tg_h5_file *file, const tg_partition_scope *scope)
{
    int64_t events = 0, nodes = 0;
    tg_short_text fingerprint;
    if (!tg_h5_get(file, "/data", "events", H5T_NATIVE_INT64, &events) ||
        !tg_h5_get(file, "/data", "nodes", H5T_NATIVE_INT64, &nodes) ||
        !tg_h5_get_text(file, "/data", "fingerprint", fingerprint.text, sizeof fingerprint.text))
        return lacks(file, "/data with events, nodes and fingerprint");
    if (events != scope->events || nodes != scope->nodes)
        return tg_fail(TG_BAD_INPUT,
                       "%s was made for another data set, of %s events and %s nodes; this one has %s and %s",
                       file->path.text, tg_count_text(events).text, tg_count_text(nodes).text,
                       tg_count_text(scope->events).text, tg_count_text(scope->nodes).text);
    if (!strcmp(fingerprint.text, fingerprint_text(scope->fingerprint).text)) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "%s was made for another data set, of this size but with the fingerprint %s, not %s",
                   file->path.text, fingerprint.text, fingerprint_text(scope->fingerprint).text);
}

static tg_status read_owners(tg_h5_file *file, const tg_partition_scope *scope, int32_t *owners)
{
    if (!tg_h5_has(file, owners_name)) return lacks(file, owners_name);
    const tg_h5_array array = tg_h5_array_open(file, owners_name);
    if (file->status) return file->status;
    if (array.kind != H5T_INTEGER || array.rank != 1 || array.rows != scope->nodes)
        return tg_fail(TG_BAD_INPUT, "%s: %s must hold one integer for each of %s nodes", file->path.text,
                       owners_name, tg_count_text(scope->nodes).text);
    if (tg_h5_read(&array, 0, array.rows, H5T_NATIVE_INT32, owners)) return file->status;
    for (tg_node node = 0; node < scope->nodes; node++)
        if (owners[node] < 0 || owners[node] >= scope->parts)
            return tg_fail(TG_BAD_INPUT, "%s: %s[%" PRId64 "] is %d, not a part from 0 to %d",
                           file->path.text, owners_name, node, owners[node], scope->parts - 1);
    return TG_OK;
}

tg_status tg_partition_table_read(const char *path, const tg_partition_scope *scope, int32_t *owners)
{
    tg_h5_file file;
    tg_status status = tg_h5_open(&file, path, NULL);
    if (!status) status = tg_h5_check_format(&file, TG_PARTITION_TABLE_FORMAT);
    if (!status) status = check_parts(&file, scope->parts);
    if (!status) status = check_data(&file, scope);
    if (!status) status = read_owners(&file, scope, owners);
    return tg_h5_close(&file, status);
}
