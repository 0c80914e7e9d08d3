/* The counting behind plan/stale_reads.h, on the side that builds the plans. Compiled as C and as CUDA. */
#pragma once

#include "base/types.h"

/* Ages beyond this many steps aren't told apart. */
enum { TG_OLDEST_AGE = 1024 };

typedef struct {
    uint32_t *written; /* by row of memory: the latest step that wrote it */
    uint64_t *reads;   /* by age; 0 for a row that is older, or was never written */
} tg_read_ages;

typedef struct {
    uint32_t number; /* counted through all passes, so that none has to clear `written`; 0 isn't counted */
    uint32_t oldest; /* of the ages that are within its pass */
} tg_read_step;

/* Which count a read adds to; NULL if its own batch has written the row. */
TG_SCALAR uint64_t *tg_read_counter(tg_read_ages ages, tg_read_step step, tg_row row)
{
    const uint32_t age = step.number - ages.written[row];
    return age ? &ages.reads[age <= step.oldest ? age : 0] : NULL;
}
