#include "io/hdf5/h5_copy.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/progress.h"
#include "base/system.h"

void tg_h5_copy_rows(const tg_h5_array *from, const tg_h5_array *to, int64_t count)
{
    tg_h5_file *file = to->file;
    if (file->status) return;
    const hid_t type = H5Dget_type(to->id);
    const size_t row_bytes = H5Tget_size(type) * (size_t)to->columns;
    const int64_t chunk = tg_min(count, tg_chunk_rows(row_bytes));
    tg_arena arena = {0};
    void *rows = tg_arena_take(&arena, chunk, row_bytes);
    file->status = tg_arena_status(&arena, "copying the data set");
    const tg_progress progress = tg_progress_begin("copying", count, "rows");
    for (int64_t first = 0; !file->status && first < count; first += chunk) {
        file->status = tg_h5_read(from, first, tg_min(chunk, count - first), type, rows);
        tg_h5_write(to, first, tg_min(chunk, count - first), type, rows);
        tg_progress_show(&progress, (double)(tg_min(count, first + chunk)));
    }
    tg_progress_end();
    tg_arena_release(&arena);
    H5Tclose(type);
}

typedef struct {
    tg_h5_file *file;
    hid_t group;
} target;

static bool copy_values(hid_t from, hid_t to, hid_t type, hid_t space)
{
    void *values = calloc((size_t)H5Sget_simple_extent_npoints(space) + 1, H5Tget_size(type));
    const bool copied = values && H5Aread(from, type, values) >= 0 && H5Awrite(to, type, values) >= 0;
    if (values) H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
    free(values);
    return copied;
}

static herr_t copy_attribute(hid_t owner, const char *name, const H5A_info_t *info, void *context)
{
    (void)info;
    const target *to = context;
    if (H5Aexists(to->group, name) > 0) return 0;
    const hid_t from = H5Aopen(owner, name, H5P_DEFAULT), type = H5Aget_type(from),
                space = H5Aget_space(from);
    const hid_t copy = H5Acreate2(to->group, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool copied =
        tg_h5_check(to->file, copy >= 0 && copy_values(from, copy, type, space) ? 0 : -1, name);
    H5Aclose(copy);
    H5Sclose(space);
    H5Tclose(type);
    H5Aclose(from);
    return !copied;
}

static void merge(tg_h5_file *file, hid_t from_parent, hid_t to_parent, const char *name);

static herr_t copy_link(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    const target *to = context;
    if (H5Lexists(to->group, name, H5P_DEFAULT) > 0) {
        merge(to->file, group, to->group, name);
    } else if (info->type == H5L_TYPE_HARD) {
        tg_h5_check(to->file, H5Ocopy(group, name, to->group, name, H5P_DEFAULT, H5P_DEFAULT), name);
    } else {
        char value[2 * PATH_MAX] = "";
        const char *path = NULL, *object = NULL;
        herr_t result = H5Lget_val(group, name, value, sizeof value - 1, H5P_DEFAULT);
        if (result >= 0 && info->type == H5L_TYPE_SOFT)
            result = H5Lcreate_soft(value, to->group, name, H5P_DEFAULT, H5P_DEFAULT);
        else if (result >= 0 &&
                 (result = H5Lunpack_elink_val(value, info->u.val_size, NULL, &path, &object)) >= 0)
            result = H5Lcreate_external(path, object, to->group, name, H5P_DEFAULT, H5P_DEFAULT);
        tg_h5_check(to->file, result, name);
    }
    return to->file->status != TG_OK;
}

/* For an object that both files have. */
static void merge(tg_h5_file *file, hid_t from_parent, hid_t to_parent, const char *name)
{
    const hid_t from = H5Oopen(from_parent, name, H5P_DEFAULT);
    target to = {file, H5Oopen(to_parent, name, H5P_DEFAULT)};
    tg_h5_check(file, H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &to), name);
    if (!file->status && H5Iget_type(from) == H5I_GROUP && H5Iget_type(to.group) == H5I_GROUP)
        tg_h5_check(file, H5Literate(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_link, &to), name);
    H5Oclose(to.group);
    H5Oclose(from);
}

void tg_h5_copy_rest(tg_h5_file *from, tg_h5_file *to)
{
    if (!to->status) merge(to, from->id, to->id, "/");
}
