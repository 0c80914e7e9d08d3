/* A data set as its user knows it: the ids of its nodes, and how its table was written. Not collective. */
#pragma once

#include "io/text/fields.h"
#include "io/text/precedent.h"

/* In a bipartite data set, each side has ids of its own. */
typedef enum { TG_SOURCE_SIDE, TG_DESTINATION_SIDE, TG_EITHER_SIDE } tg_side;
extern const char *const tg_side_names[];

typedef struct {
    tg_dataset_shape shape;
    tg_time last, next; /* the last event's; and one tick later */
    const char **names; /* by node; NULL where an id is a node's number */
    uint8_t *sides;     /* by node; NULL unless it is bipartite */
    tg_dictionary known[2];
    tg_node *nodes[2];     /* by code in `known` */
    int64_t capacities[4]; /* of the names, the sides and those two */

    tg_type_names type_names;

    tg_precedent table; /* that it was imported from; of no width if there was none */
    tg_fields fields;   /* how its cells became edge features */

    tg_dictionary classes; /* the labels' words, by label */
    tg_quotes quotes;
    bool no_comments, rounds_labels;
    tg_short_text types[TG_FORMATTED_COLUMNS]; /* as tg_type_attributes has them; empty after a file */
    struct tg_h5_file *file;                   /* which says how new events are read */
    tg_arena arena;
} tg_ids;

/* Destroy the zeroed `ids` whatever the status. */
tg_status tg_ids_load(tg_ids *ids, tg_dataset *dataset);
void tg_ids_destroy(tg_ids *ids);

/* After the data set has been narrowed. */
tg_status tg_ids_update(tg_ids *ids, tg_dataset *dataset);

/* After tg_dataset_append of these rows. */
tg_status tg_ids_append(tg_ids *ids, const tg_new_rows *rows, tg_dataset *dataset);

/* The data set as tg_import_rows takes it. It borrows `ids`. */
tg_open_dataset tg_ids_open_dataset(const tg_ids *ids);

/* The node with an id, or TG_NO_NODE. On either side, a source comes first. */
tg_node tg_ids_find(const tg_ids *ids, tg_side side, const char *id);

/* Borrowed from `ids` or `room`. */
const char *tg_ids_name(const tg_ids *ids, tg_node node, tg_short_text *room);

/* The Arrow format of the sources (0), the destinations, the times or the types: the one that they came in,
 * or else the one that holds them. */
const char *tg_ids_type(const tg_ids *ids, int role);

/* A class as the user writes it, borrowed likewise until the next append. */
const char *tg_ids_class(const tg_ids *ids, double label, tg_short_text *room);

/* A date if the data set was imported from dates, and else a number. */
static inline tg_short_text tg_ids_time(const tg_ids *ids, tg_time time)
{
    return (ids->table.notation.date_format ? tg_date_text : tg_stamp_text)(ids->shape.clock, time);
}
