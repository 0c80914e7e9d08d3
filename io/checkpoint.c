#include "io/checkpoint.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "io/h5.h"

struct tg_checkpoint {
    tg_h5_file file;
    tg_h5_array state, mail, time;
    hid_t time_type;
};

static tg_status allocate(tg_checkpoint **checkpoint, const tg_comm *comm)
{
    *checkpoint = calloc(1, sizeof **checkpoint);
    if (*checkpoint) return TG_OK;
    tg_message_set("out of memory");
    if (comm) tg_comm_abort(comm, TG_FAILED);
    return TG_FAILED;
}

tg_status tg_checkpoint_create(tg_checkpoint **checkpoint, const char *path,
                               const tg_checkpoint_header *header, const tg_comm *comm)
{
    if (allocate(checkpoint, comm)) return TG_FAILED;
    tg_h5_file *file = &(*checkpoint)->file;
    if (tg_h5_create(file, path, TG_CHECKPOINT_FORMAT, comm)) return file->status;
    tg_h5_set_integer(file, "/", "epoch", header->epoch);
    tg_h5_set_integer(file, "/", "steps", header->steps);
    tg_h5_set_integer(file, "/", "position", header->position);
    json_t *data = tg_data_identity_json(&header->data);
    tg_h5_set_all(file, "/data", data);
    json_decref(data);
    tg_h5_set_all(file, "/settings", header->settings);
    return comm ? tg_comm_agree(comm, file->status) : file->status;
}

tg_status tg_checkpoint_open(tg_checkpoint **checkpoint, const char *path, const tg_comm *comm)
{
    if (allocate(checkpoint, comm)) return TG_FAILED;
    tg_h5_file *file = &(*checkpoint)->file;
    tg_status status = tg_h5_open(file, path, comm);
    if (!status && !tg_h5_has(file, "/model"))
        status = tg_fail(TG_BAD_INPUT, "%s has no weights: no /model group", path);
    if (!status) status = tg_h5_check_format(file, TG_CHECKPOINT_FORMAT);
    return comm ? tg_comm_agree(comm, status) : status;
}

tg_status tg_checkpoint_close(tg_checkpoint *checkpoint, tg_status status)
{
    if (checkpoint) status = tg_h5_close(&checkpoint->file, status);
    free(checkpoint);
    return status;
}

static tg_short_text shape_text(tg_saved_shape shape)
{
    tg_short_text result;
    if (shape.columns)
        snprintf(result.text, sizeof result.text, "[%lld, %lld]", (long long)shape.rows,
                 (long long)shape.columns);
    else
        snprintf(result.text, sizeof result.text, "[%lld]", (long long)shape.rows);
    return result;
}

static tg_status open_shaped(tg_h5_file *file, const char *name, tg_saved_shape wanted, tg_h5_array *array)
{
    if (!tg_h5_has(file, name))
        return tg_fail(TG_BAD_INPUT, "%s has no %s; is it of a model with other settings?", file->path.text,
                       name);
    *array = tg_h5_array_open(file, name);
    if (file->status) return file->status;
    const tg_saved_shape found = {array->rows, array->rank == 1 ? 0 : array->columns};
    if (array->rank <= 2 && found.rows == wanted.rows && found.columns == wanted.columns) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "%s: %s has the shape %s, but this model and data need %s", file->path.text,
                   name, array->rank <= 2 ? shape_text(found).text : "of a tensor", shape_text(wanted).text);
}

void tg_checkpoint_write_weight(tg_checkpoint *checkpoint, const char *group, const char *name,
                                tg_saved_shape shape, const float *values)
{
    char path[128];
    snprintf(path, sizeof path, "%s/%s", group, name);
    tg_h5_put(&checkpoint->file, path, H5T_NATIVE_FLOAT, shape.rows, shape.columns, values);
}

tg_status tg_checkpoint_read_weight(tg_checkpoint *checkpoint, const char *name, tg_saved_shape shape,
                                    float *values)
{
    char path[128];
    snprintf(path, sizeof path, "/model/%s", name);
    tg_h5_array array = {0};
    tg_status status = open_shaped(&checkpoint->file, path, shape, &array);
    if (!status) status = tg_h5_read(&array, 0, array.rows, H5T_NATIVE_FLOAT, values);
    for (int64_t i = 0; !status && i < array.rows * array.columns; i++)
        if (!isfinite(values[i]))
            status =
                tg_fail(TG_BAD_INPUT, "%s: %s holds a NaN or an infinity", checkpoint->file.path.text, path);
    tg_h5_array_close(&array);
    return status;
}

tg_status tg_checkpoint_has_only(tg_checkpoint *checkpoint, const char *const *names)
{
    const tg_h5_file *file = &checkpoint->file;
    char found[128];
    for (hsize_t i = 0; H5Lget_name_by_idx(file->id, "/model", H5_INDEX_NAME, H5_ITER_INC, i, found,
                                           sizeof found, H5P_DEFAULT) >= 0;
         i++) {
        const char *const *name = names;
        while (*name && strcmp(*name, found) != 0) name++;
        if (!*name)
            return tg_fail(TG_BAD_INPUT,
                           "%s has /model/%s, which this model lacks; is it of one with other settings?",
                           file->path.text, found);
    }
    return TG_OK;
}

static tg_status memory_array(tg_h5_file *file, const char *name, hid_t type, tg_saved_shape shape,
                              tg_h5_array *array)
{
    if (!file->writing) return open_shaped(file, name, shape, array);
    *array = tg_h5_array_create(file, name, type, shape.rows, shape.columns);
    return tg_h5_reserve(array);
}

tg_status tg_checkpoint_open_memory(tg_checkpoint *c, tg_node nodes, int state_width, int mail_width,
                                    bool integer_time)
{
    c->time_type = integer_time ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE;
    tg_h5_file *file = &c->file;
    tg_status status = memory_array(file, "/memory/state", H5T_NATIVE_FLOAT,
                                    (tg_saved_shape){nodes, state_width}, &c->state);
    if (!status)
        status = memory_array(file, "/memory/mail", H5T_NATIVE_FLOAT, (tg_saved_shape){nodes, mail_width},
                              &c->mail);
    if (!status)
        status = memory_array(file, "/memory/time", c->time_type, (tg_saved_shape){nodes, 0}, &c->time);
    return status ? status : file->status;
}

tg_status tg_checkpoint_write_memory(tg_checkpoint *c, tg_node first, int64_t count,
                                     const tg_saved_memory *memory)
{
    tg_h5_write(&c->state, first, count, H5T_NATIVE_FLOAT, memory->state);
    tg_h5_write(&c->mail, first, count, H5T_NATIVE_FLOAT, memory->mail);
    return tg_h5_write(&c->time, first, count, c->time_type, memory->time);
}

tg_status tg_checkpoint_read_memory(tg_checkpoint *c, tg_node first, int64_t count,
                                    const tg_saved_memory *memory)
{
    tg_h5_read(&c->state, first, count, H5T_NATIVE_FLOAT, memory->state);
    tg_h5_read(&c->mail, first, count, H5T_NATIVE_FLOAT, memory->mail);
    return tg_h5_read(&c->time, first, count, c->time_type, memory->time);
}
