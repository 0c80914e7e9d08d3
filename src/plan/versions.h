/* Lets one step score several batches (after APERTURE, PPoPP 2026). Only the updater has to take batches in
 * turn, so it runs ahead in steps that only write. Each of those first copies the rows that it will replace
 * to the table's spare rows. The step that scores then finds each node's memory as it was before each batch.
 *
 * This is the directory of those copies, on the nodes' owner. It is given complete plans, in order. */
#pragma once

#include "plan/plan.h"

typedef struct {
    tg_distinct rows; /* of the memory, that have copies */
    tg_row *newest;   /* for each of those */
    struct {
        tg_row older; /* of the same row, or TG_NO_ROW */
        int version;
    } * copies; /* by spare row */
    tg_row count, capacity;
    bool are_read; /* so the next step that keeps rows begins anew */
} tg_versions;

/* For so many spare rows. The caller checks the arena's status. */
void tg_versions_create(tg_versions *versions, tg_row capacity, tg_arena *arena);

/* Begins a pass. */
void tg_versions_begin(tg_versions *versions);

/* Sets where the plan keeps rows, or points its reads at the kept ones, as its queries ask. */
void tg_versions_apply(tg_versions *versions, tg_plan *plan);
