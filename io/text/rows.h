/* Splits text into rows of cells: quotes as in RFC 4180, any line ends, blanks around a cell dropped. */
#pragma once

#include "base/arena.h"
#include "io/text/import.h"
#include "io/text/json_lines.h"

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION /* limits that a fuzzer's inputs reach */
enum { TG_MAX_ROW_BYTES = 1 << 11, TG_MAX_COLUMNS = 1 << 7 };
#else
enum { TG_MAX_ROW_BYTES = 4 << 20, TG_MAX_COLUMNS = 1 << 16 };
#endif

typedef struct {
    int64_t line;    /* where it begins, from 1 */
    const char *raw; /* as in the file: `raw_length` bytes, without the line end */
    int raw_length;
    const char **cells;
    int count;    /* of cells; zero after the last row */
    int filled;   /* of cells that aren't empty */
    bool comment; /* it begins with # or %, which the first cell leaves out */
} tg_text_row;

typedef struct {
    tg_text_row row; /* the latest, valid until the next call */
    tg_input *input;
    tg_json_lines *json; /* or NULL */
    bool is_converted;   /* from JSON or from memory: it is CSV with a header and decimal points */
    bool comments;
    tg_quotes quotes;
    char delimiter;     /* a space for runs of blanks, and a colon for two of them */
    bool stops[256];    /* the bytes that may end a bare cell */
    char *window, *end; /* the text in hand; *end is NUL */
    const char *next;
    int64_t next_line;
    bool ended; /* the input has nothing beyond the window */
    char *cell_text;
    tg_arena arena;
} tg_rows;

/* Close `rows` whatever the status. Call tg_rows_restart before the first row. */
tg_status tg_rows_open(tg_rows *rows, const tg_import_settings *settings);
void tg_rows_close(tg_rows *rows);

/* Goes back to the first row, to split at `delimiter`. Only while tg_rows_can_look_ahead has held before each
 * tg_rows_next. */
void tg_rows_restart(tg_rows *rows, tg_delimiter delimiter);
bool tg_rows_can_look_ahead(const tg_rows *rows);

/* Whether a bare cell ends at `text`. */
static inline bool tg_rows_ends_cell(const tg_rows *rows, const char *text)
{
    return rows->stops[(unsigned char)*text] && (*text != ':' || text[1] == ':');
}

/* Reads the next row, which may be an empty one. */
tg_status tg_rows_next(tg_rows *rows);
