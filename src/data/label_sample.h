/* The features of some labelled events that training may see, with as many of each class as there are, up to
 * a quota. Values count as four classes, by their quartiles. Not collective. */
#pragma once

#include "data/local_events.h"

/* A class with fewer events could be told apart by chance, and is left out. */
enum { TG_LEAST_SAMPLED_EVENTS = 10 };

/* Whose features they are. A node is in the sample once. */
typedef enum { TG_EVENT_ITSELF, TG_EVENT_SOURCE, TG_EVENT_DESTINATION, TG_FEATURE_OWNERS } tg_feature_owner;

static inline tg_feature_kind tg_feature_kind_of(tg_feature_owner owner)
{
    return owner == TG_EVENT_ITSELF ? TG_EDGE_FEATURES : TG_NODE_FEATURES;
}

typedef struct {
    float value;
    int truth;
} tg_example;

typedef struct {
    int classes, columns;
    int64_t count;
    int64_t *sampled; /* by class */
    int *truths;
    float *rows;
    tg_example *examples; /* of the feature that it was last sorted by */
} tg_label_sample;

/* Of the events before `end`, in `arena`. The owner has at least one feature. */
tg_status tg_label_sample_draw(tg_label_sample *sample, tg_dataset *dataset, const tg_local_events *local,
                               tg_event end, tg_feature_owner owner, tg_arena *arena);

/* Orders the examples by their value and class. The value is one feature's; or, of a category's `width`
 * features, the number of the one that is set. */
void tg_label_sample_sort(const tg_label_sample *sample, int column, int width);
