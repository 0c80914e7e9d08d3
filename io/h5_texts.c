#include "io/h5_texts.h"

#include <string.h>

static tg_status read_fixed(const tg_h5_array *array, hid_t type, tg_arena *arena, const char **texts)
{
    const size_t width = H5Tget_size(type) + 1;
    char *pool = tg_arena_take(arena, array->rows, width);
    if (!pool) return tg_arena_status(arena, array->name);
    H5Tset_size(type, width);
    H5Tset_strpad(type, H5T_STR_NULLTERM);
    for (int64_t i = 0; i < array->rows; i++) texts[i] = pool + (size_t)i * width;
    return tg_h5_read(array, 0, array->rows, type, pool);
}

/* HDF5 allocates each string, and they are moved to one block. */
static tg_status read_variable(const tg_h5_array *array, hid_t type, tg_arena *arena, const char **texts)
{
    const tg_status status = tg_h5_read(array, 0, array->rows, type, (void *)texts);
    int64_t bytes = 0;
    for (int64_t i = 0; i < array->rows; i++) bytes += texts[i] ? (int64_t)strlen(texts[i]) + 1 : 0;
    char *pool = tg_arena_take(arena, bytes, 1);
    for (int64_t i = 0; i < array->rows; i++) {
        char *held = (char *)texts[i];
        texts[i] = held && pool ? pool : "";
        if (held && pool) pool = stpcpy(pool, held) + 1;
        H5free_memory(held);
    }
    return status ? status : tg_arena_status(arena, array->name);
}

static tg_status read_all(const tg_h5_array *array, tg_arena *arena, tg_texts *texts)
{
    if (array->kind != H5T_STRING || array->rank != 1)
        return tg_fail(TG_BAD_INPUT, "%s: %s must be a list of strings", array->file->path.text, array->name);
    *texts = (tg_texts){tg_arena_take(arena, array->rows, sizeof *texts->texts), array->rows};
    if (!texts->texts) return tg_arena_status(arena, array->name);
    const hid_t type = H5Tcopy(array->id); /* unlike that of H5Dget_type, it can be changed */
    const tg_status status =
        (H5Tis_variable_str(type) > 0 ? read_variable : read_fixed)(array, type, arena, texts->texts);
    H5Tclose(type);
    return status;
}

tg_status tg_h5_read_texts(tg_h5_file *file, const char *name, tg_arena *arena, tg_texts *texts)
{
    *texts = (tg_texts){0};
    if (file->status || !tg_h5_has(file, name)) return file->status;
    tg_h5_array array = tg_h5_array_open(file, name);
    const tg_status status = file->status ? file->status : read_all(&array, arena, texts);
    tg_h5_array_close(&array);
    return status;
}
