/* One vector register of floats, for the loops that a compiler vectorises badly by itself. */
#pragma once

#include <string.h>

#ifdef __AVX__
enum { TG_LANES = 8 }; /* with AVX-512 too: rows are short, and wider sums cost more to finish */
#else
enum { TG_LANES = 4 };
#endif

typedef float tg_lanes __attribute__((vector_size(TG_LANES * sizeof(float))));

static inline tg_lanes tg_lanes_at(const float *x)
{
    tg_lanes lanes;
    memcpy(&lanes, x, sizeof lanes);
    return lanes;
}

/* Keeps the last `count` lanes, and zeroes the others. */
static inline tg_lanes tg_lanes_last(tg_lanes lanes, int count)
{
    static const float ramp[] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    return lanes * tg_lanes_at(ramp + 8 - TG_LANES + count);
}

static inline float tg_lanes_sum(tg_lanes lanes)
{
    float four[4] = {0};
    for (int i = 0; i < 4; i++) four[i] = TG_LANES > 4 ? lanes[i] + lanes[(i + 4) % TG_LANES] : lanes[i];
    return (four[0] + four[2]) + (four[1] + four[3]);
}
