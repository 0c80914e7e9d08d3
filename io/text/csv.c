#include "io/text/csv.h"

#include <errno.h>
#include <string.h>

#include "io/text/values.h"

tg_status tg_csv_open(tg_csv *csv, const char *path)
{
    *csv = (tg_csv){.path = path};
    const tg_status status = tg_temp_file_name(&csv->temp, path);
    if (status) return status;
    csv->file = fopen(csv->temp.text, "we");
    return csv->file ? TG_OK : tg_fail(TG_FAILED, "cannot write %s: %s", path, strerror(errno));
}

tg_status tg_csv_close(tg_csv *csv)
{
    const bool failed = ferror(csv->file);
    const tg_status status = fclose(csv->file) || failed
                                 ? tg_fail(TG_FAILED, "cannot write %s: %s", csv->path, strerror(errno))
                                 : TG_OK;
    return tg_temp_file_finish(&csv->temp, csv->path, status);
}

bool tg_csv_needs_guard(const char *text)
{
    double value = 0;
    const char *start = text + strspn(text, "'");
    start += strspn(start, " ");
    return *start && strchr("=+-@\t\r\n", *start) && !tg_parse_real(text + strspn(text, "'"), '.', &value);
}

static void begin_cell(tg_csv *csv)
{
    if (csv->within_row) putc(',', csv->file);
    csv->within_row = true;
}

/* Quotes also keep a cell whole where a spreadsheet splits at semicolons or tabs. */
void tg_csv_text(tg_csv *csv, const char *text)
{
    const bool guarded = tg_csv_needs_guard(text);
    const bool quoted = guarded || strpbrk(text, ",;\"\t\r\n") || *text == '#' || *text == '%';
    begin_cell(csv);
    if (quoted) fputs(guarded ? "\"'" : "\"", csv->file);
    for (; *text; text++) {
        if (*text == '"') putc('"', csv->file);
        putc(*text, csv->file);
    }
    if (quoted) putc('"', csv->file);
}

void tg_csv_float(tg_csv *csv, float value)
{
    begin_cell(csv);
    fprintf(csv->file, "%.9g", (double)value);
}

void tg_csv_end_row(tg_csv *csv)
{
    putc('\n', csv->file);
    csv->within_row = false;
}
