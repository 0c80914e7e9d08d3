#include "io/hdf5/h5_texts.h"

#include <string.h>

#include "base/system.h"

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

static void write_texts(const tg_h5_array *array, hid_t type, const char *const *texts)
{
    const size_t width = H5Tget_size(type);
    const int64_t chunk = tg_min(array->rows, tg_chunk_rows(width));
    tg_h5_file *file = array->file;
    tg_arena arena = {0};
    char *padded = tg_arena_take(&arena, chunk, width);
    if (!file->status) file->status = tg_arena_status(&arena, "writing names");
    for (int64_t first = 0; !file->status && first < array->rows; first += chunk) {
        const int64_t count = tg_min(chunk, array->rows - first);
        for (int64_t i = 0; i < count; i++) strncpy(padded + (size_t)i * width, texts[first + i], width);
        tg_h5_write(array, first, count, type, padded);
    }
    tg_arena_release(&arena);
}

tg_status tg_h5_put_texts(tg_h5_file *file, const char *name, int64_t count, const char *const *texts)
{
    int64_t width = 1;
    for (int64_t i = 0; i < count; i++) width = tg_max(width, (int64_t)strlen(texts[i]));
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, (size_t)width);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    tg_h5_array array = tg_h5_array_create(file, name, type, count, 0);
    write_texts(&array, type, texts);
    tg_h5_array_close(&array);
    H5Tclose(type);
    return file->status;
}
