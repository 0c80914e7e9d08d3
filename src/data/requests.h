/* What a user asks a trained model about, from a table in their own ids and times. Not collective. */
#pragma once

#include "data/ids.h"
#include "data/user_table.h"

typedef struct {
    tg_node ends[2]; /* TG_NO_NODE for an unknown id, or for none */
    tg_time time;
    tg_type type;
} tg_request;

/* The columns of a file: the ends, and then these. */
enum { TG_REQUEST_TIME = 2, TG_REQUEST_TYPE, TG_REQUEST_COLUMNS };

typedef struct {
    const char *at, *type, *time_format, *encoding;
    int decimal;   /* a tg_decimal */
    int delimiter; /* a tg_delimiter */
    int missing;   /* a tg_missing, unless it is the import's */
} tg_request_settings;

typedef struct {
    const tg_ids *ids;
    const tg_request_settings *settings;
    tg_time usual_time; /* of a row that gives none */
    tg_type usual_type; /* likewise; in a data set with types, the unknown one unless the settings give it */
    bool needs_types;   /* a row must then give its own; the reader's caller sets this */

    tg_request *rows;
    int32_t (*codes)[TG_REQUEST_COLUMNS]; /* in `texts`, of the cells that are kept as written; else -1 */
    int64_t count, capacity;
    tg_dictionary texts;
    bool timed;      /* some row gave its time */
    float *features; /* the rows' edge features, if they were wanted and the table has them; or NULL */
    int64_t feature_capacity;
} tg_requests;

/* Makes an empty list, which borrows its arguments. Destroy the zeroed `requests` whatever the status. */
tg_status tg_requests_create(tg_requests *requests, const tg_ids *ids, const tg_request_settings *settings);
void tg_requests_destroy(tg_requests *requests);

tg_status tg_requests_add(tg_requests *requests, tg_request request);

/* Adds a node alone, with the usual time and type. */
static inline tg_status tg_requests_add_node(tg_requests *requests, tg_node node)
{
    return tg_requests_add(requests,
                           (tg_request){{node, TG_NO_NODE}, requests->usual_time, requests->usual_type});
}

typedef enum {
    TG_READ_PAIRS,
    TG_READ_EVENTS, /* pairs, with any features */

    TG_READ_NODES,     /* an id that is on both sides gives two rows, if both are asked for */
    TG_READ_CANDIDATES /* without times, and each once */
} tg_request_file;

/* Adds a table's rows, whose first id is on that `side`, and warns of unknown ids and types. */
tg_status tg_requests_read(tg_requests *requests, const tg_user_table *table, tg_request_file kind,
                           tg_side side);

/* Adds the data set's events from the time `since` on, or for NULL from `*first` on, and says which is the
 * first. */
tg_status tg_requests_add_events(tg_requests *requests, tg_dataset *dataset, const char *since,
                                 tg_event *first);

/* Gives the rows, which are those events from `first` on, their edge features. */
tg_status tg_requests_read_features(tg_requests *requests, tg_dataset *dataset, tg_event first);

/* Counts the data set's events up to and including the time that the option `until` gives. */
tg_status tg_count_events_until(const tg_ids *ids, tg_dataset *dataset, const char *until, tg_event *count);

/* A row's id, time or type as the user writes it, borrowed from `requests` or `room`. */
const char *tg_requests_text(const tg_requests *requests, int64_t row, int column, tg_short_text *room);

/* For the reader: */

/* Reads a number or a date. `*format` is that of the earlier dates of its file, or NULL before the first. A
 * time before the first event's becomes that, and sets `*early`. One that is implausibly far from the events
 * is refused. The message names no place. */
tg_status tg_requests_parse_time(const tg_requests *requests, const char *text, const char **format,
                                 tg_time *time, bool *early);

/* Whether it is a number or a date at all. */
bool tg_requests_is_time(const tg_requests *requests, const char *text);
