/* Writes CSV as in RFC 4180, in which no text becomes a spreadsheet's formula. Not collective. */
#pragma once

#include <stdio.h>

#include "base/files.h"

typedef struct {
    FILE *file;
    const char *path;
    tg_path temp;
    bool within_row;
} tg_csv;

/* Whether a path stands for standard output: it is NULL or "-". */
bool tg_csv_is_standard(const char *path);

/* A file appears at the close, unless something has failed. Close `csv` only if this succeeds. */
tg_status tg_csv_open(tg_csv *csv, const char *path);
tg_status tg_csv_close(tg_csv *csv);

/* Whether a text gets an apostrophe before it: after any of its own, it begins as a formula does, and is no
 * number. */
bool tg_csv_needs_guard(const char *text);

void tg_csv_text(tg_csv *csv, const char *text);
void tg_csv_integer(tg_csv *csv, int64_t value);

/* With the digits that read back as the same float. */
void tg_csv_float(tg_csv *csv, float value);

void tg_csv_end_row(tg_csv *csv);
