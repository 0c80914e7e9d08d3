#include "plan/packing.h"

static int32_t word_at(const void *table, int64_t place)
{
    int32_t word;
    memcpy(&word, (const int32_t *)table + place, sizeof word);
    return word;
}

size_t tg_pack_words(void *packed, const void *table, tg_row rows, int columns)
{
    tg_packed_column *all = packed;
    uint8_t *next = (uint8_t *)(all + columns);
    for (int column = 0, end = 0; column < columns; column++) {
        int64_t least = rows ? word_at(table, column) : 0, most = least;
        for (int64_t row = 1; row < rows; row++) {
            least = tg_min(least, word_at(table, row * columns + column));
            most = tg_max(most, word_at(table, row * columns + column));
        }
        int size = 0;
        while ((most - least) >> 8 * size) size++;
        all[column] = (tg_packed_column){(int32_t)least, end += size};
        for (int64_t row = 0; size && row < rows; row++) {
            const int64_t difference = word_at(table, row * columns + column) - least;
            for (int i = 0; i < size; i++) *next++ = (uint8_t)(difference >> 8 * i);
        }
    }
    return (size_t)tg_round_up(next - (uint8_t *)packed, sizeof(uint64_t));
}
