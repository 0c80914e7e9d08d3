#include "io/hdf5/appended.h"

#include <math.h>

#include "base/arena.h"
#include "base/text.h"

tg_status tg_appended_reserve(tg_appended *a, int64_t rows, int64_t more, size_t row_bytes, void **room)
{
    a->first = rows - a->count;
    a->row_bytes = row_bytes;
    const tg_status status =
        tg_array_reserve((void *)&a->rows, &a->capacity, a->count + more, row_bytes, "new events");
    if (!status) *room = a->rows + (size_t)a->count * row_bytes;
    return status;
}

int64_t tg_appended_read(const tg_appended *a, int64_t first, int64_t count, void *rows)
{
    const int64_t stored = a->count ? tg_max(0, tg_min(count, a->first - first)) : count;
    if (stored < count)
        memcpy((char *)rows + (size_t)stored * a->row_bytes,
               a->rows + (size_t)(first + stored - a->first) * a->row_bytes,
               (size_t)(count - stored) * a->row_bytes);
    return stored;
}

static tg_status check_fit(const tg_h5_array *array, tg_element element, const float *values, int64_t count)
{
    const float largest_half = 65504;
    for (const float *v = values; element != TG_FLOAT32 && v < values + count * array->columns; v++)
        if (element == TG_UINT8 ? *v < 0 || *v > UINT8_MAX || *v != floorf(*v) : fabsf(*v) > largest_half)
            return tg_fail(TG_BAD_INPUT, "%s stores %s as %s, which can't hold the value %g",
                           array->file->path.text, array->name, element == TG_UINT8 ? "bytes" : "float16",
                           (double)*v);
    return TG_OK;
}

tg_status tg_appended_pack(const tg_h5_array *array, const float *values, int64_t count, void *rows)
{
    const size_t columns = (size_t)array->columns;
    tg_arena arena = {0};
    float *row = tg_arena_take(&arena, array->columns, sizeof *row);
    tg_h5_lock();
    const tg_element element = tg_h5_element(array);
    const hid_t type = element == TG_UINT8 ? H5Tcopy(H5T_NATIVE_UINT8) : tg_h5_packed_type(array);
    const size_t padded = (size_t)tg_packed_words((int)columns, element) * sizeof(float);
    tg_status status = row ? check_fit(array, element, values, count) : tg_arena_status(&arena, "new events");
    for (size_t i = 0; !status && row && i < (size_t)count; i++) {
        memcpy(row, values + i * columns, columns * sizeof *row);
        if (H5Tconvert(H5T_NATIVE_FLOAT, type, columns, row, NULL, H5P_DEFAULT) < 0)
            status = tg_fail(TG_FAILED, "cannot convert new features to the type of %s", array->name);
        memcpy(memset((char *)rows + i * padded, 0, padded), row,
               columns * (size_t)tg_element_bytes(element));
    }
    H5Tclose(type);
    tg_h5_unlock();
    tg_arena_release(&arena);
    return status;
}
