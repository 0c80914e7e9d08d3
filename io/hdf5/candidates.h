/* A data set's ragged lists of negatives, /events/candidates, read piece by piece. Not collective. */
#pragma once

#include "io/hdf5/dataset.h"

typedef struct tg_candidate_file tg_candidate_file;

/* Where an event's list is among all candidates. */
typedef struct {
    int64_t first, count;
} tg_candidate_list;

/* `*opened` is NULL if the data set has no lists. Close it whatever the status. */
tg_status tg_candidates_open(tg_candidate_file **opened, const char *path, const tg_dataset_shape *shape);
void tg_candidates_close(tg_candidate_file *file); /* accepts NULL */

/* They refuse offsets that go back or beyond the candidates, and a candidate that is no node. */
tg_status tg_candidates_find(tg_candidate_file *file, tg_event event, tg_candidate_list *list);
tg_status tg_candidates_read(tg_candidate_file *file, int64_t first, int64_t count, tg_node *nodes);
