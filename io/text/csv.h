/* Writes CSV as in RFC 4180, in which no text becomes a spreadsheet's formula. Not collective. */
#pragma once

#include <stdio.h>

#include "base/files.h"

/* `tg_csv csv = {file}` writes to an open file. */
typedef struct {
    FILE *file;
    bool within_row;
    const char *path;
    tg_path temp;
} tg_csv;

/* Or, a file appears at the close, unless something has failed. Close `csv` only if this succeeds. */
tg_status tg_csv_open(tg_csv *csv, const char *path);
tg_status tg_csv_close(tg_csv *csv);

/* Whether a text gets an apostrophe before it: after any of its own, it begins as a formula does, and is no
 * number. */
bool tg_csv_needs_guard(const char *text);

void tg_csv_text(tg_csv *csv, const char *text);

/* With the digits that read back as the same float. */
void tg_csv_float(tg_csv *csv, float value);

void tg_csv_end_row(tg_csv *csv);
