/* Events on their way into a data set. They come in any order with ids as text, and leave sorted by time,
 * ties as they came, with nodes and categories numbered by first appearance in that order. So later events
 * never change a number.
 *
 * Memory holds 24 bytes an event (twice that while sorting), and the ids. Labels and features wait in a
 * temporary file. */
#pragma once

#include <stdio.h>

#include "io/dataset_writer.h"
#include "io/import/dictionary.h"
#include "io/import/values.h"

/* One value of every event: a feature, or a category that becomes a feature for each of its texts. */
typedef struct {
    const char *name; /* borrowed */
    bool category;
    tg_dictionary texts;
} tg_staged_field;

typedef struct {
    tg_stamp stamp;
    int64_t arrival;
    int32_t ends[2]; /* the codes of the source's and the destination's ids */
} tg_staged_event;

typedef struct {
    bool bipartite, has_labels;
    int field_count;
    tg_staged_field *fields;

    tg_dictionary ids[2]; /* the second holds the destinations of a bipartite stream */
    tg_staged_event *events;
    int64_t count, capacity;
    bool real_times; /* one time wasn't whole, so all are reals */
    bool unsorted;
    FILE *spool; /* each event's values, in order of arrival */
} tg_staging;

/* Starts a staging whose first three members are set, and the rest zero. The caller then describes `fields`.
 * The temporary file is beside `output`, and has no name. Destroy `staging` whatever the status. */
tg_status tg_staging_start(tg_staging *staging, const char *output);
void tg_staging_destroy(tg_staging *staging);

/* An event's values are its fields, a category as its code in `texts`, and then its label if there are any.
 */
static inline int tg_staging_value_count(const tg_staging *staging)
{
    return staging->field_count + staging->has_labels;
}

/* The message of a failure leaves the place to the caller. */
tg_status tg_staging_add(tg_staging *staging, const char *source, const char *destination, tg_moment moment,
                         const float *values);

/* After the last event, of at least one: the shape of the data set, and then its contents. */
tg_status tg_staging_shape(const tg_staging *staging, tg_dataset_shape *shape);
tg_status tg_staging_write(tg_staging *staging, const tg_dataset_shape *shape, tg_dataset_writer *writer);
