#include "io/hdf5/features.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/hdf5/h5.h"

/* An array that is stored just as it is wanted is read by pread: HDF5 takes far longer over one row. */
struct tg_feature_file {
    tg_dataset *dataset;
    tg_feature_kind kind;
    tg_h5_file file;
    tg_h5_array array;
    int descriptor;
    off_t start;
    size_t row_bytes;
};

tg_status tg_feature_file_open(tg_feature_file **file, tg_dataset *dataset, tg_feature_kind kind)
{
    tg_feature_file *f = *file = malloc(sizeof *f);
    if (!f) return tg_fail(TG_FAILED, "out of memory");
    *f = (tg_feature_file){dataset, kind, .descriptor = -1};
    if (tg_h5_open(&f->file, tg_dataset_path(dataset), NULL)) return f->file.status;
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
    tg_h5_keep_open(&f->file);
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
    if (row >= file->array.rows) return tg_dataset_read_packed(file->dataset, file->kind, row, 1, packed);
    if (file->descriptor < 0) {
        tg_h5_lock();
        const tg_status status = tg_h5_read_packed(&file->array, row, 1, packed);
        tg_h5_unlock();
        return status;
    }
    const ssize_t got =
        pread(file->descriptor, packed, file->row_bytes, file->start + row * (off_t)file->row_bytes);
    if (got == (ssize_t)file->row_bytes) return TG_OK;
    return tg_fail(TG_FAILED, "cannot read row %lld of %s in %s: %s", (long long)row, file->array.name,
                   file->file.path.text, got < 0 ? strerror(errno) : "the file has shrunk");
}
