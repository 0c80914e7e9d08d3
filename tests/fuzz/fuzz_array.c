/* The readers of .npy and .pt files. Whatever opens must give every row, the same in either direction. */
#include <stdlib.h>
#include <string.h>

#include "io/text/array.h"
#include "tests/fuzz/scratch.h"

enum { MOST_NUMBERS = 1 << 12 };

static void read_both_ways(tg_array_file *array)
{
    static float kept[MOST_NUMBERS];
    const int64_t rows = tg_min(array->rows, MOST_NUMBERS / array->columns);
    const size_t row_bytes = (size_t)array->columns * sizeof(float);
    const float *values = NULL;
    for (int64_t row = 0; row < rows; row++) {
        if (tg_array_row(array, row, &values)) abort();
        memcpy(kept + row * array->columns, values, row_bytes);
    }
    if (tg_array_row(array, array->rows - 1, &values)) abort();
    for (int64_t row = rows - 1; row >= 0; row--)
        if (tg_array_row(array, row, &values) ||
            memcmp((const char *)(kept + row * array->columns), (const char *)values, row_bytes) != 0)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tg_array_file array;
    const tg_status status = tg_array_open(&array, scratch_file("array", data, size));
    if (status == TG_FAILED) abort();
    if (!status) read_both_ways(&array);
    tg_array_close(&array);
    return 0;
}
