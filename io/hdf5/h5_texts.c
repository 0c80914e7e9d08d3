#include "io/hdf5/h5_texts.h"

#include <string.h>

#include "base/system.h"
#include "io/hdf5/h5_storage.h"

enum {
    PIECE_BYTES = 1 << 20,
    /* What a string of variable length takes beyond its bytes, and the least that HDF5 takes for all. */
    VARIABLE_OVERHEAD = 40,
    LEAST_HEAP_BYTES = 4096
};

/* The rows of that width to move at once. */
static int64_t piece_rows(size_t width)
{
    return tg_min(tg_chunk_rows(width), tg_max(1, PIECE_BYTES / (int64_t)width));
}

/* Moves the texts, of which NULL is an empty one, to one block of `arena` that just holds them. */
static void pack(const char **texts, int64_t count, tg_arena *arena, bool of_hdf5)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < count; i++) bytes += texts[i] ? (int64_t)strlen(texts[i]) + 1 : 0;
    char *pool = tg_arena_take(arena, bytes, 1);
    for (int64_t i = 0; i < count; i++) {
        char *held = (char *)texts[i];
        texts[i] = held && pool ? pool : "";
        if (held && pool) pool = stpcpy(pool, held) + 1;
        if (of_hdf5) H5free_memory(held);
    }
}

static void read_fixed(const tg_h5_array *array, hid_t type, int64_t first, int64_t count, tg_arena *arena,
                       const char **texts)
{
    const size_t width = H5Tget_size(type) + 1;
    const int64_t piece = tg_min(count, piece_rows(width));
    tg_h5_file *file = array->file;
    tg_arena scratch = {0};
    char *padded = tg_arena_take(&scratch, piece, width);
    if (!padded) file->status = tg_arena_status(&scratch, array->name);
    H5Tset_size(type, width);
    H5Tset_strpad(type, H5T_STR_NULLTERM);
    for (int64_t done = 0; !file->status && done < count; done += piece) {
        const int64_t rows = tg_min(piece, count - done);
        if (tg_h5_read(array, first + done, rows, type, padded)) break;
        for (int64_t i = 0; i < rows; i++) texts[done + i] = padded + (size_t)i * width;
        pack(texts + done, rows, arena, false);
    }
    tg_arena_release(&scratch);
}

static void read_variable(const tg_h5_array *array, hid_t type, int64_t first, int64_t count, tg_arena *arena,
                          const char **texts)
{
    memset((void *)texts, 0, (size_t)count * sizeof *texts);
    if (!tg_h5_check_heap(array, first, count)) tg_h5_read(array, first, count, type, (void *)texts);
    pack(texts, count, arena, true);
}

tg_status tg_h5_read_text_rows(const tg_h5_array *array, int64_t first, int64_t count, tg_arena *arena,
                               const char **texts)
{
    const hid_t type = H5Tcopy(array->id); /* unlike that of H5Dget_type, it can be changed */
    (H5Tis_variable_str(type) > 0 ? read_variable : read_fixed)(array, type, first, count, arena, texts);
    H5Tclose(type);
    if (!array->file->status) array->file->status = tg_arena_status(arena, array->name);
    return array->file->status;
}

static tg_status read_all(const tg_h5_array *array, tg_arena *arena, tg_texts *texts)
{
    if (array->kind != H5T_STRING || array->rank != 1)
        return tg_fail(TG_BAD_INPUT, "%s: %s must be a list of strings", array->file->path.text, array->name);
    *texts = (tg_texts){tg_arena_take(arena, array->rows, sizeof *texts->texts), array->rows};
    if (!texts->texts) return tg_arena_status(arena, array->name);
    return tg_h5_read_text_rows(array, 0, array->rows, arena, texts->texts);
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

static void write_fixed(const tg_h5_array *array, hid_t type, const char *const *texts)
{
    const size_t width = H5Tget_size(type);
    const int64_t piece = tg_min(array->rows, piece_rows(width));
    tg_h5_file *file = array->file;
    tg_arena arena = {0};
    char *padded = tg_arena_take(&arena, piece, width);
    if (!file->status) file->status = tg_arena_status(&arena, "writing names");
    for (int64_t first = 0; !file->status && first < array->rows; first += piece) {
        const int64_t count = tg_min(piece, array->rows - first);
        for (int64_t i = 0; i < count; i++) strncpy(padded + (size_t)i * width, texts[first + i], width);
        tg_h5_write(array, first, count, type, padded);
    }
    tg_arena_release(&arena);
}

tg_status tg_h5_put_texts(tg_h5_file *file, const char *name, int64_t count, const char *const *texts)
{
    int64_t width = 1, variable_bytes = LEAST_HEAP_BYTES;
    for (int64_t i = 0; i < count; i++) {
        const int64_t length = (int64_t)strlen(texts[i]);
        width = tg_max(width, length);
        variable_bytes += length + VARIABLE_OVERHEAD;
    }
    const bool fixed = count * width <= variable_bytes;
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, fixed ? (size_t)width : H5T_VARIABLE);
    if (fixed) H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    tg_h5_array array = tg_h5_array_create(file, name, type, count, 0);
    if (fixed)
        write_fixed(&array, type, texts);
    else
        tg_h5_write(&array, 0, count, type, (const void *)texts);
    tg_h5_array_close(&array);
    H5Tclose(type);
    return file->status;
}
