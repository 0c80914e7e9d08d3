/* Makes a data set of a user's events, or adds them to one. See docs/reference/data.md.
 *
 *     bundle ──► input ──► rows ──► table ──► staging, fields ──► data set
 *        │                  └─► sample ──► layout ─┘     ▲
 *        └─► array ──────────────────────────────────────┘
 *
 * An append is an import whose ids and schemas start as those of a `base`. */
#pragma once

#include "base/arena.h"
#include "base/files.h"
#include "io/hdf5/dataset.h"
#include "io/text/input.h"
#include "io/text/types.h"

typedef enum {
    TG_DELIMITER_AUTO,
    TG_TAB,
    TG_SEMICOLON,
    TG_PIPE,
    TG_COMMA,
    TG_BLANKS,
    TG_COLONS,
    TG_DELIMITERS
} tg_delimiter;
typedef enum { TG_DECIMAL_AUTO, TG_DECIMAL_POINT, TG_DECIMAL_COMMA } tg_decimal;
typedef enum { TG_QUOTES_AUTO, TG_QUOTES_CSV, TG_QUOTES_NONE, TG_QUOTES_BACKSLASH } tg_quotes;
typedef enum { TG_MISSING_REFUSE, TG_MISSING_ZERO, TG_MISSING_MEAN } tg_missing;
typedef enum { TG_LATE_REFUSE, TG_LATE_DROP, TG_LATE_CLAMP } tg_late;

/* Their names, NULL-terminated. */
extern const char *const tg_delimiter_names[],
    *const tg_decimal_names[], *const tg_quotes_names[], *const tg_missing_names[], *const tg_late_names[];

/* Whom a file of node features describes. The last two are the sides of a bipartite stream. */
typedef enum { TG_OF_NODES, TG_OF_SOURCES, TG_OF_DESTINATIONS, TG_NODE_FILES } tg_node_file;

/* Only `input` is required. Whatever is zero or NULL is worked out from the input, or is left out. */
typedef struct {
    const char *input;              /* a file, a folder, or "-" for standard input */
    const tg_text_source *source;   /* or, a table in memory, of which `input` is the name */
    const char *const *more_inputs; /* NULL-terminated */
    const char *val, *test;         /* inputs that are those splits, after the others */

    const char *columns;     /* "time,src,dst,feature:4", or "src=buyer,dst=item,time=when" */
    const char *time_format; /* of strptime */
    const char *encoding;    /* of iconv */
    int delimiter;           /* a tg_delimiter */
    int decimal;             /* a tg_decimal */
    int quotes;              /* a tg_quotes */
    bool bipartite, no_bipartite;
    bool no_comments; /* lines that begin with # or % are rows like any other */
    bool real_times;  /* float64, even if all are whole */
    bool skip_bad_rows;
    bool allow_jumps; /* of time, however implausible */

    const char *edge_features, *labels;
    const char *node_features[TG_NODE_FILES], *node_columns[TG_NODE_FILES];
    const tg_text_source *node_source; /* likewise, for node_features[TG_OF_NODES] */
    bool no_siblings;                  /* the other files of a known layout are not read */

    int missing; /* a tg_missing */
    bool normalize;
    double fit_share; /* of the events, for means and scales where there are no splits */

    int late;       /* a tg_late */
    bool copy_data; /* of a run: a data set is copied into its folder */

    const char *likely_format; /* no flag: of dates, unless a usual one reads more */
    const char *run_input; /* no flag: marks a run's own copy of its input, with that input's absolute path */
} tg_import_settings;

/* Whether `path` is something to import, and not an HDF5 file. False if it doesn't exist. Takes nothing from
 * a pipe. */
bool tg_import_applies(const char *path);

/* Reads a data set's `run_input`, and returns whether it has one. */
bool tg_import_origin(const char *path, tg_path *input);

/* Whether a data set's times were imported from dates. */
bool tg_import_read_dates(const char *path);

/* Replaces `path` with the data set and gives its shape. Notes how it read the input. Not collective. */
tg_status tg_import(const tg_import_settings *settings, const char *path, tg_dataset_shape *shape);

/* Replaces the data set `path` with a longer one, in the same way. With no new event it is left alone. */
tg_status tg_append(const tg_import_settings *settings, const char *path, tg_dataset_shape *before,
                    tg_dataset_shape *after);

/* The attributes of /import that hold the Arrow formats of the source, the destination, the time and the
 * type in a table that was in memory. */
enum { TG_FORMATTED_COLUMNS = 4 };
extern const char *const tg_type_attributes[TG_FORMATTED_COLUMNS];

/* A data set whose reader holds its ids, and perhaps events that its file lacks. */
typedef struct {
    struct tg_h5_file *file; /* suspended */
    tg_dataset_shape shape;
    tg_stamp last;
    tg_node (*find)(const void *ids, int side, const char *id); /* TG_NO_NODE for an unknown one */
    const void *ids;
    const tg_type_names *types;
    const tg_dictionary *classes;
} tg_open_dataset;

/* What an append would write. Zeroed, it is empty. */
typedef struct {
    tg_event_columns events;
    int64_t count;
    tg_node nodes;        /* that are new */
    float *node_features; /* [nodes, node_dim] */
    const char **names;   /* by new node, unless the data set has none */
    uint8_t *sides;
    tg_type_names types;   /* all, with any new ones */
    tg_dictionary classes; /* likewise */
    tg_arena arena;
} tg_new_rows;

/* Reads events as an append to that data set would, and writes nothing. Destroy `rows` whatever the
 * status. */
tg_status tg_import_rows(const tg_import_settings *settings, const tg_open_dataset *dataset,
                         tg_new_rows *rows);

/* Takes the room of `rows` for its counts, all but that of the names' texts. */
tg_status tg_new_rows_reserve(tg_new_rows *rows, const tg_dataset_shape *shape);
void tg_new_rows_destroy(tg_new_rows *rows);
