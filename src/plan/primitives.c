#include "plan/primitives.h"

void tg_number(tg_distinct *set, const tg_key *keys, tg_row count, tg_row *numbers, tg_row *firsts)
{
    tg_distinct own = *set; /* a copy, which the stores below can't alias */
    for (tg_row i = 0; i < count; i++) {
        const tg_row known = own.count;
        numbers[i] = keys[i].id < 0 ? TG_NO_ROW : tg_distinct_add(&own, keys[i]);
        if (firsts && own.count > known) firsts[known] = i;
    }
    set->count = own.count;
}

tg_row tg_scan(tg_row *values, tg_row count)
{
    tg_row sum = 0;
    for (tg_row i = 0; i < count; i++) {
        const tg_row value = values[i];
        values[i] = sum;
        sum += value;
    }
    return values[count] = sum;
}

void tg_invert(tg_map map, tg_row from, tg_row to)
{
    memset(map.starts, 0, ((size_t)to + 1) * sizeof *map.starts);
    for (tg_row row = 0; row < from; row++)
        if (map.index[row] != TG_NO_ROW) map.starts[map.index[row]]++;
    for (tg_row row = 0; row < to; row++) map.starts[row + 1] += map.starts[row];
    for (tg_row row = from; row--;)
        if (map.index[row] != TG_NO_ROW) map.members[--map.starts[map.index[row]]] = row;
}
