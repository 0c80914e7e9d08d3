/* A logarithm that has the same bits on a CPU and on a GPU, whose libraries' differ. Compiled as C and as
 * CUDA. */
#pragma once

#include <string.h>

#include "base/types.h"

/* Of a positive, normal x, to 1e-14. */
TG_SCALAR double tg_logarithm(double x)
{
    uint64_t bits;
    double fraction; /* from the root of a half to the root of 2 */
    memcpy(&bits, &x, sizeof bits);
    const int64_t twos = (int64_t)(bits - 0x3fe6a09e667f3bcdU) >> 52;
    bits -= (uint64_t)twos << 52;
    memcpy(&fraction, &bits, sizeof fraction);
    const double ratio = (fraction - 1) / (fraction + 1), square = ratio * ratio, fourth = square * square;
    const double low = (2 + 2.0 / 3 * square) + (2.0 / 5 + 2.0 / 7 * square) * fourth;
    const double high = (2.0 / 9 + 2.0 / 11 * square) + (2.0 / 13 + 2.0 / 15 * square) * fourth;
    return (low + high * (fourth * fourth)) * ratio + (double)twos * 0.6931471805599453;
}
