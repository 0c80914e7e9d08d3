/* A table of 32-bit words, packed for the bus: each column as its least value, and its rows' differences from
 * that in as few bytes as they need. Compiled as C and as CUDA. */
#pragma once

#include <string.h>

#include "base/types.h"

/* The columns come first, and then the bytes of each. */
typedef struct {
    int32_t least;
    int32_t end; /* the bytes of one row, in this column and those before it */
} tg_packed_column;

TG_SCALAR size_t tg_most_packed_bytes(int64_t rows, int64_t columns)
{
    return (size_t)columns * (sizeof(tg_packed_column) + (size_t)rows * sizeof(int32_t));
}

/* On the host. Returns the bytes that it has written, rounded up to a multiple of 8. */
size_t tg_pack_words(void *packed, const void *table, tg_row rows, int columns);

TG_SCALAR void tg_unpack_word(void *table, const void *packed, tg_row rows, int columns, tg_row row,
                              int column)
{
    const tg_packed_column *all = (const tg_packed_column *)packed;
    const int64_t begin = column ? all[column - 1].end : 0, size = all[column].end - begin;
    const uint8_t *bytes = (const uint8_t *)(all + columns) + begin * rows + size * row;
    uint32_t word = (uint32_t)all[column].least;
    for (int i = 0; i < size; i++) word += (uint32_t)bytes[i] << 8 * i;
    memcpy((uint32_t *)table + (int64_t)row * columns + column, &word, sizeof word);
}
