/* Refuses times that are implausible beside the others: Unix times in two units, or appended ones far beyond
 * the data set's. */
#pragma once

#include "io/hdf5/dataset.h"

/* Zeroed, it has seen no time, and follows no data set. */
typedef struct {
    double limit; /* the latest plausible time of an append, or 0 */
    double base_last;
    int unit; /* of the first Unix time, from 1 for seconds to 4 for nanoseconds; else 0 */
    double first;
    bool counts;   /* some time is no Unix time, so they may be a counter that passes through several units */
    tg_line mixed; /* the first time in another unit, as a message */
} tg_jumps;

/* For an append, after a data set's `last` event. */
void tg_jumps_follow(tg_jumps *jumps, const tg_dataset_shape *shape, tg_stamp last);

/* Refuses a time, with a message that leaves the place to the caller. With `*for_now`, later times may yet
 * clear it: the caller keeps the whole message in `mixed`. */
tg_status tg_jumps_see(tg_jumps *jumps, double time, bool *for_now);

/* After the last time. */
tg_status tg_jumps_finish(const tg_jumps *jumps);
