#include "io/hdf5/h5_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/progress.h"
#include "base/system.h"
#include "io/hdf5/h5_texts.h"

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

static void copy_texts(const tg_h5_array *from, tg_h5_file *to, const char *name, int64_t count)
{
    tg_arena arena = {0};
    const char **texts = tg_arena_take(&arena, count, sizeof *texts);
    to->status = texts ? tg_h5_read_text_rows(from, 0, count, &arena, texts) : tg_arena_status(&arena, name);
    if (!to->status) tg_h5_put_texts(to, name, count, texts);
    tg_arena_release(&arena);
}

void tg_h5_copy_array(const tg_h5_array *from, tg_h5_file *to, const char *name, hid_t type, int64_t count)
{
    if (to->status) return;
    if (from->kind == H5T_STRING && from->rank == 1) {
        copy_texts(from, to, name, count);
        return;
    }
    const hid_t own = H5Tcopy(type < 0 ? from->id : type);
    tg_h5_array array = tg_h5_array_create(to, name, own, count, from->rank == 1 ? 0 : from->columns);
    tg_h5_copy_rows(from, &array, count);
    tg_h5_array_close(&array);
    H5Tclose(own);
}

bool tg_h5_is_under(const char *path, const char *const *groups)
{
    for (; groups && *groups; groups++) {
        const size_t length = strlen(*groups);
        if (!strncmp(path, *groups, length) && (!path[length] || path[length] == '/')) return true;
    }
    return false;
}

/* A group or an array that both files have. */
typedef struct {
    tg_h5_file *source, *file;
    const char *const *renewed;
    const char *path; /* "" for the root */
    int depth;
    hid_t group; /* in `file` */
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

static void merge(target to);

/* Groups may hold themselves, so those deeper than any of tgpipe's are left to HDF5. */
static void renew(const target *to, const char *path)
{
    enum { DEEPEST_GROUP = 2 };
    const hid_t object = H5Oopen(to->source->id, path, H5P_DEFAULT);
    if (H5Iget_type(object) == H5I_GROUP && to->depth < DEEPEST_GROUP)
        tg_h5_make_group(to->file, path, strlen(path));
    if (H5Iget_type(object) == H5I_DATASET && H5Dget_offset(object) != HADDR_UNDEF) {
        tg_h5_array array = tg_h5_array_open(to->source, path);
        const bool numbers = array.kind == H5T_INTEGER || array.kind == H5T_FLOAT;
        to->file->status = to->source->status;
        if (array.rank == 1 ? numbers || array.kind == H5T_STRING
                            : array.rank == 2 && numbers && array.columns)
            tg_h5_copy_array(&array, to->file, path, H5I_INVALID_HID, array.rows);
        tg_h5_array_close(&array);
    }
    H5Oclose(object);
}

static herr_t copy_link(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    const target *to = context;
    tg_path path;
    to->file->status = tg_path_format(&path, "%s/%s", to->path, name);
    if (!to->file->status && info->type == H5L_TYPE_HARD && tg_h5_is_under(path.text, to->renewed) &&
        H5Lexists(to->group, name, H5P_DEFAULT) <= 0)
        renew(to, path.text);
    if (to->file->status) return 1;
    if (H5Lexists(to->group, name, H5P_DEFAULT) > 0) {
        merge((target){to->source, to->file, to->renewed, path.text, .depth = to->depth + 1});
    } else if (info->type == H5L_TYPE_HARD) {
        tg_h5_check(to->file, H5Ocopy(group, name, to->group, name, H5P_DEFAULT, H5P_DEFAULT), name);
    } else {
        char value[2 * PATH_MAX] = "";
        const char *holder = NULL, *object = NULL;
        herr_t result = H5Lget_val(group, name, value, sizeof value - 1, H5P_DEFAULT);
        if (result >= 0 && info->type == H5L_TYPE_SOFT)
            result = H5Lcreate_soft(value, to->group, name, H5P_DEFAULT, H5P_DEFAULT);
        else if (result >= 0 &&
                 (result = H5Lunpack_elink_val(value, info->u.val_size, NULL, &holder, &object)) >= 0)
            result = H5Lcreate_external(holder, object, to->group, name, H5P_DEFAULT, H5P_DEFAULT);
        tg_h5_check(to->file, result, name);
    }
    return to->file->status != TG_OK;
}

static void merge(target to)
{
    tg_h5_file *file = to.file;
    const char *name = *to.path ? to.path : "/";
    const hid_t from = H5Oopen(to.source->id, name, H5P_DEFAULT);
    to.group = H5Oopen(file->id, name, H5P_DEFAULT);
    tg_h5_check(file, H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &to), name);
    if (!file->status && H5Iget_type(from) == H5I_GROUP && H5Iget_type(to.group) == H5I_GROUP)
        tg_h5_check(file, H5Literate(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_link, &to), name);
    H5Oclose(to.group);
    H5Oclose(from);
}

void tg_h5_copy_rest(tg_h5_file *from, tg_h5_file *to, const char *const *renewed)
{
    if (!to->status) merge((target){from, to, renewed, .path = ""});
}

/* ---- A copy that replaces its original ---- */

/* Of two revisions at once, the later would undo the other. A file system without locks goes unguarded. */
tg_status tg_h5_revision_lock(const char *path, const char *verb, int *descriptor)
{
    *descriptor = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor < 0) return tg_fail(TG_BAD_INPUT, "cannot %s %s: %s", verb, path, strerror(errno));
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    const bool taken = fcntl(*descriptor, F_OFD_SETLK, &whole) && (errno == EAGAIN || errno == EACCES);
    if (taken || !tg_is_open_as(path, *descriptor))
        return tg_fail(TG_FAILED,
                       "another process is appending to %s or changing it; try again when it is done", path);
    return TG_OK;
}

/* The temporary file is as private as the original, before any of that is copied to it. */
tg_status tg_h5_revision_begin(tg_h5_file *file, tg_h5_file *old, const char *path, const char *format)
{
    struct stat facts;
    *old = (tg_h5_file){.id = H5I_INVALID_HID};
    if (!tg_h5_create_guarded(file, path, format, NULL)) file->status = tg_h5_open(old, path, NULL);
    if (file->status || stat(path, &facts)) return file->status;
    const char *temp = file->temp.text;
    if (chown(temp, facts.st_uid, facts.st_gid) && chown(temp, (uid_t)-1, facts.st_gid))
        facts.st_mode &= ~(mode_t)S_IRWXG;
    chmod(temp, facts.st_mode & ACCESSPERMS);
    return TG_OK;
}

tg_status tg_h5_revision_end(tg_h5_file *file, tg_h5_file *old, tg_status status)
{
    return tg_h5_close(file, tg_h5_close(old, status ? status : file->status));
}
