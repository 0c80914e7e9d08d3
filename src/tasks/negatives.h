/* The destinations that a link's true one is scored against. */
#pragma once

#include "data/data.h"

/* The last three are for evaluation: training under them draws as TG_NEGATIVES_RANDOM does. */
typedef enum {
    TG_NEGATIVES_RANDOM, /* among the destinations */
    TG_NEGATIVES_NODES,
    TG_NEGATIVES_STORED,
    TG_NEGATIVES_HISTORICAL,
    TG_NEGATIVES_INDUCTIVE,
    TG_NEGATIVES_ALL
} tg_negatives;
extern const char *const tg_negatives_names[];

typedef struct {
    tg_negatives kind;
    bool keeps_collisions;    /* a drawn one may be the true destination */
    bool draws_trained_nodes; /* under TG_NEGATIVES_NODES, training draws only those of its own events */
    bool new_since_training;  /* under TG_NEGATIVES_INDUCTIVE, a test's pairs may have first met in validation
                               */
} tg_negative_settings;

/* The k-th negative of this rank's event with a local index. It is the same on any number of ranks. */
tg_node tg_negative_draw(const tg_negative_settings *settings, const tg_data *data, int64_t place, int k,
                         uint64_t key, bool training);
