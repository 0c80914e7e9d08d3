/* Makes a data set of a user's events. See docs/data.md.
 *
 *     input ──► rows ──► table ──► staging ──► data set
 *                 └─► sample ──► layout ─┘
 *
 * Everything before `staging` is about delimited text; another kind of source fills a staging of its own. */
#pragma once

#include "io/dataset.h"

typedef enum { TG_DELIMITER_AUTO, TG_TAB, TG_SEMICOLON, TG_PIPE, TG_COMMA, TG_BLANKS } tg_delimiter;
typedef enum { TG_DECIMAL_AUTO, TG_DECIMAL_POINT, TG_DECIMAL_COMMA } tg_decimal;
typedef enum { TG_QUOTES_AUTO, TG_QUOTES_CSV, TG_QUOTES_NONE } tg_quotes;

/* Their names, NULL-terminated. */
extern const char *const tg_delimiter_names[], *const tg_decimal_names[], *const tg_quotes_names[];

/* Whatever is zero or NULL is worked out from the input's first rows. */
typedef struct {
    const char *input;       /* a path, or "-" for standard input */
    const char *columns;     /* "time,src,dst,feature:4", or "src=buyer,dst=item,time=when" */
    const char *time_format; /* of strptime */
    int delimiter;           /* a tg_delimiter */
    int decimal;             /* a tg_decimal */
    int quotes;              /* a tg_quotes */
    bool bipartite, no_bipartite;
    bool no_comments; /* lines that begin with # or % are rows like any other */
} tg_import_settings;

/* Replaces `path` with the data set and gives its shape. Says on standard error how it read the input. Not
 * collective. */
tg_status tg_import(const tg_import_settings *settings, const char *path, tg_dataset_shape *shape);
