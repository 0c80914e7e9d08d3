/* The kinds of features, and the types that they keep from the file to the step that reads them. Compiled as
 * C and as CUDA. */
#pragma once

#include <string.h>

#include "base/types.h"

typedef enum { TG_EDGE_FEATURES, TG_NODE_FEATURES, TG_FEATURE_KINDS } tg_feature_kind;

typedef enum { TG_FLOAT32, TG_FLOAT16, TG_UINT8 /* and bool */ } tg_element;

TG_SCALAR int tg_element_bytes(tg_element element)
{
    return element == TG_FLOAT32 ? 4 : element == TG_FLOAT16 ? 2 : 1;
}

/* A packed row is padded to whole 32-bit words, so that all but its last reader can take it for floats. */
TG_SCALAR int tg_packed_words(int columns, tg_element element)
{
    return (columns * tg_element_bytes(element) + 3) / 4;
}

/* Exact for a finite half, also where denormal floats are flushed to zero. */
TG_SCALAR float tg_half_value(uint16_t half)
{
    const uint32_t magnitude = half & 0x7fffU, rebiased = (magnitude << 13) + ((127U - 15U) << 23);
    float normal;
    memcpy(&normal, &rebiased, sizeof normal);
    const float value = magnitude < 0x400U ? (float)magnitude * (1.0F / 16777216) : normal;
    return half & 0x8000U ? -value : value;
}

/* Column `i` of a packed row of a narrow type. */
TG_SCALAR float tg_unpack(const void *row, int i, tg_element element)
{
    const unsigned char *bytes = (const unsigned char *)row;
    if (element == TG_UINT8) return bytes[i];
    uint16_t half;
    memcpy(&half, bytes + sizeof half * (size_t)i, sizeof half);
    return tg_half_value(half);
}
