/* Numbers as people read them. Results are values, used in place: puts(tg_count_text(n).text). */
#pragma once

#include "base/types.h"

typedef struct {
    char text[40];
} tg_short_text;

tg_short_text tg_count_text(int64_t count);     /* 59,835 */
tg_short_text tg_bytes_text(double bytes);      /* 1.5 GiB */
tg_short_text tg_duration_text(double seconds); /* 42 s, 3 min 05 s, 2 h 10 min */
tg_short_text tg_real_text(double value);       /* the fewest digits that read back as `value` */
