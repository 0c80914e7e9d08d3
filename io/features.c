#include "io/features.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/h5_texts.h"
#include "io/import/state.h"

tg_status tg_feature_names(const char *path, tg_feature_kind kind, int columns, tg_arena *arena,
                           const char ***names)
{
    *names = tg_arena_take(arena, columns, sizeof **names);
    tg_short_text *numbers = tg_arena_take(arena, columns, sizeof *numbers);
    tg_status status = tg_arena_status(arena, "the features' names");
    if (status) return status;
    for (int i = 0; i < columns; i++) {
        numbers[i] = tg_real_text(i);
        (*names)[i] = numbers[i].text;
    }
    tg_h5_file file;
    status = tg_h5_open(&file, path, NULL);
    for (int part = 0, column = 0; !status && part < (kind == TG_EDGE_FEATURES ? 1 : TG_NODE_FILES); part++) {
        tg_short_text array;
        tg_texts imported = {0};
        snprintf(array.text, sizeof array.text, "%s/features",
                 kind == TG_EDGE_FEATURES ? TG_IMPORT_GROUP : tg_node_files[part].group);
        status = tg_h5_read_texts(&file, array.text, arena, &imported);
        for (int64_t i = 0; !status && i < imported.count && column < columns; i++, column++)
            if (*imported.texts[i]) (*names)[column] = imported.texts[i];
    }
    return tg_h5_close(&file, status);
}

/* An array that is stored just as it is wanted is read by pread: HDF5 takes far longer over one row. */
struct tg_feature_file {
    tg_h5_file file;
    tg_h5_array array;
    int descriptor;
    off_t start;
    size_t row_bytes;
};

tg_status tg_feature_file_open(tg_feature_file **file, const char *path, tg_feature_kind kind)
{
    tg_feature_file *f = *file = malloc(sizeof *f);
    if (!f) return tg_fail(TG_FAILED, "out of memory");
    f->descriptor = -1;
    if (tg_h5_open(&f->file, path, NULL)) return f->file.status;
    f->array = tg_h5_array_open(&f->file, tg_feature_arrays[kind]);
    if (f->file.status) return f->file.status;

    const hid_t stored = H5Dget_type(f->array.id), wanted = tg_h5_packed_type(&f->array);
    const hid_t home = H5Iget_file_id(f->array.id); /* another file, behind an external link */
    const haddr_t start = H5Dget_offset(f->array.id);
    tg_path holder;
    f->row_bytes = H5Tget_size(wanted) * (size_t)f->array.columns;
    f->start = (off_t)start;
    /* Behind a user block, HDF5 gives an offset even for an array that was never written. */
    if (start != HADDR_UNDEF && H5Dget_storage_size(f->array.id) && H5Tequal(stored, wanted) > 0 &&
        H5Fget_name(home, holder.text, sizeof holder.text) > 0)
        f->descriptor = open(holder.text, O_RDONLY | O_CLOEXEC);
    if (f->descriptor >= 0) posix_fadvise(f->descriptor, 0, 0, POSIX_FADV_RANDOM);
    H5Idec_ref(home);
    H5Tclose(wanted);
    H5Tclose(stored);
    return TG_OK;
}

void tg_feature_file_close(tg_feature_file *file)
{
    if (!file) return;
    if (file->descriptor >= 0) close(file->descriptor);
    tg_h5_close(&file->file, TG_OK);
    free(file);
}

tg_status tg_feature_file_read(tg_feature_file *file, int64_t row, void *packed)
{
    if (row >= file->array.rows) { /* a spare node's */
        const int words = tg_packed_words((int)file->array.columns, tg_h5_element(&file->array));
        memset(packed, 0, (size_t)words * sizeof(float));
        return TG_OK;
    }
    if (file->descriptor < 0) return tg_h5_read_packed(&file->array, row, 1, packed);
    const ssize_t got =
        pread(file->descriptor, packed, file->row_bytes, file->start + row * (off_t)file->row_bytes);
    if (got == (ssize_t)file->row_bytes) return TG_OK;
    return tg_fail(TG_FAILED, "cannot read row %lld of %s in %s: %s", (long long)row, file->array.name,
                   file->file.path.text, got < 0 ? strerror(errno) : "the file has shrunk");
}
