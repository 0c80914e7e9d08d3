/* Whether a checkpoint is whole. HDF5 checks its own structures as it reads them, so every one is visited. */
#include "io/run/checkpoint.h"

#include <stdio.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/system.h"
#include "io/hdf5/h5.h"
#include "io/run/checksum.h"

enum { MOST_ARRAYS = 1024 };

typedef struct {
    tg_h5_file file;
    const tg_comm *comm;
    /* By array: the checksum of this rank's share, less the stored one on rank 0. So each sums to zero. */
    uint64_t balances[MOST_ARRAYS];
    json_t *names;
} audit;

static uint64_t sum_share(const tg_h5_array *array, const tg_comm *comm)
{
    const hid_t stored = H5Dget_type(array->id), type = H5Tget_native_type(stored, H5T_DIR_DEFAULT);
    const size_t row_bytes = H5Tget_size(type) * (size_t)array->columns;
    const int64_t share = tg_ceil_div(array->rows, comm->size),
                  chunk = tg_min(share, tg_chunk_rows(row_bytes));
    const int64_t end = tg_min(array->rows, share * (comm->rank + 1));
    tg_arena arena = {0};
    void *rows = tg_arena_take(&arena, chunk, row_bytes);
    if (!rows) array->file->status = tg_arena_status(&arena, "checking a checkpoint");
    uint64_t sum = 0;
    for (int64_t first = share * comm->rank; !array->file->status && first < end; first += chunk) {
        const int64_t count = tg_min(chunk, end - first);
        if (!tg_h5_read(array, first, count, type, rows))
            sum += tg_checksum_of(rows, first, count, row_bytes);
    }
    tg_arena_release(&arena);
    H5Tclose(type);
    H5Tclose(stored);
    return sum;
}

static void check_array(audit *a, const char *name)
{
    const size_t number = json_array_size(a->names);
    uint64_t stored = 0;
    if (number == MOST_ARRAYS || !tg_h5_get(&a->file, name, TG_CHECKSUM, H5T_NATIVE_UINT64, &stored)) return;
    tg_h5_array array = tg_h5_array_open(&a->file, name);
    if (array.rank <= 2) a->balances[number] = sum_share(&array, a->comm) - (a->comm->rank ? 0 : stored);
    json_array_append_new(a->names, tg_json_text(name));
    tg_h5_array_close(&array);
}

static herr_t pass_attribute(hid_t object, const char *name, const H5A_info_t *attribute, void *context)
{
    (void)object, (void)name, (void)attribute, (void)context;
    return 0;
}

static void check_object(audit *a, const char *name)
{
    const hid_t object = H5Oopen(a->file.id, name, H5P_DEFAULT);
    if (!tg_h5_check(&a->file, object, name)) return;
    const bool is_array = H5Iget_type(object) == H5I_DATASET;
    tg_h5_check(&a->file, H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, pass_attribute, NULL),
                name);
    H5Oclose(object);
    if (is_array) check_array(a, name);
}

static herr_t check_link(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)group, (void)link;
    audit *a = context;
    char path[sizeof((tg_h5_array *)0)->name];
    snprintf(path, sizeof path, "/%s", name);
    check_object(a, path);
    return a->file.status != TG_OK;
}

static tg_status settle_balances(audit *a)
{
    const size_t count = json_array_size(a->names);
    tg_comm_sum_each(a->comm, a->balances, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        if (a->balances[i])
            return tg_fail(TG_BAD_INPUT, "%s is damaged: %s does not match its checksum", a->file.path.text,
                           json_string_value(json_array_get(a->names, i)));
    return TG_OK;
}

/* Sets `*foreign` where the failure is no sign of damage. Links are taken as they are stored, since HDF5 1.10
 * crashes when it sorts those of a damaged group. */
static tg_status visit_all(audit *a, const char *path, bool *foreign)
{
    tg_h5_file *file = &a->file;
    *foreign = access(path, R_OK) != 0;
    if (tg_h5_open(file, path, NULL)) return file->status;
    check_object(a, "/");
    if (!file->status) *foreign = tg_h5_check_format(file, TG_CHECKPOINT_FORMAT) != TG_OK;
    if (!file->status)
        tg_h5_check(file, H5Lvisit(file->id, H5_INDEX_NAME, H5_ITER_NATIVE, check_link, a), "");
    *foreign |= file->status == TG_FAILED;
    return file->status;
}

tg_status tg_checkpoint_verify(const char *path, const tg_comm *comm, bool *damaged)
{
    audit a = {.comm = comm, .names = json_array()};
    bool foreign = false;
    tg_status status = visit_all(&a, path, &foreign);
    if (status && !foreign) tg_message_set("%s is damaged: %s", path, tg_message());
    status = tg_comm_agree(comm, tg_h5_close(&a.file, status));
    foreign = tg_comm_sum(comm, foreign);
    if (!status) status = settle_balances(&a);
    if (damaged) *damaged = status && !foreign;
    json_decref(a.names);
    return status;
}
