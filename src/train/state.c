#include "train/state.h"

#include <math.h>

#include "io/checkpoint.h"

/* The host's copy of a row of the program, and room for one weight of it as a checkpoint has that. */
typedef struct {
    float *row, *values;
    tg_arena arena;
} staging;

static tg_status stage(staging *s, const tg_job *job)
{
    *s = (staging){0};
    s->row = tg_arena_take(&s->arena, job->program.weight_count, sizeof(float));
    s->values = tg_arena_take(&s->arena, job->program.weight_count, sizeof(float));
    return tg_comm_agree(job->comm, tg_arena_status(&s->arena, "the weights"));
}

static int64_t size_of(const tg_weight *weight)
{
    return (int64_t)weight->view.rows * weight->view.columns;
}

static tg_saved_shape shape_of(const tg_weight *weight)
{
    return weight->vector ? (tg_saved_shape){size_of(weight), 0}
                          : (tg_saved_shape){weight->view.rows, weight->view.columns};
}

/* ---- Weights ---- */

static tg_status read_weights(const tg_job *job, const char *path, const staging *s)
{
    const tg_net *net = job->program.net;
    const char *names[TG_MAX_WEIGHTS + 1] = {0};
    tg_checkpoint *file = NULL;
    tg_status status = tg_checkpoint_open(&file, path, NULL);
    for (int w = 0; !status && w < net->weight_count; w++) {
        const tg_weight *weight = &net->weights[w];
        names[w] = weight->name;
        status = tg_checkpoint_read_weight(file, weight->name, shape_of(weight), s->values);
        for (int64_t i = 0; i < size_of(weight); i++)
            s->row[tg_program_place_of(&job->program, weight, i)] = s->values[i];
    }
    if (!status) status = tg_checkpoint_has_only(file, names);
    return tg_checkpoint_close(file, status);
}

/* From a file, which rank 0 reads, or from the seed. */
static tg_status set_weights(tg_job *job, const char *path)
{
    const tg_comm *comm = job->comm;
    const size_t bytes = (size_t)job->program.weight_count * sizeof(float);
    staging s;
    tg_status status = stage(&s, job);
    if (!status && path) status = tg_comm_agree(comm, comm->rank ? TG_OK : read_weights(job, path, &s));
    if (!status) {
        if (!path) tg_program_initial_weights(&job->program, (uint64_t)job->settings.seed, s.row);
        tg_comm_broadcast(comm, s.row, bytes, 0);
        tg_backend_copy_now(job->backend, comm, job->program.weights, s.row, bytes);
    }
    tg_arena_release(&s.arena);
    return status;
}

tg_status tg_state_start(tg_job *job)
{
    for (int i = 0; i < TG_COUNT(job->program.moments); i++) {
        if (!job->program.moments[i]) continue;
        tg_op zero = tg_op_of(TG_OP_ZERO);
        zero.rows.y = tg_tensor_of(job->program.moments[i], 1, (int32_t)job->program.trained_count);
        job->backend->run(job->backend, &zero, 1);
    }
    return set_weights(job, job->settings.init);
}

/* Writes a row of the program, whose first `count` places are in use, as one array for each weight there. */
static tg_status write_row(const tg_job *job, tg_checkpoint *file, const char *group, const float *row,
                           int64_t count, const staging *s)
{
    const tg_net *net = job->program.net;
    tg_status status = TG_OK;
    tg_backend_copy_now(job->backend, job->comm, s->row, row, (size_t)count * sizeof(float));
    for (const tg_weight *weight = net->weights; weight < net->weights + net->weight_count; weight++) {
        if (tg_program_place_of(&job->program, weight, 0) >= count) continue;
        for (int64_t i = 0; i < size_of(weight); i++) {
            s->values[i] = s->row[tg_program_place_of(&job->program, weight, i)];
            if (!status && !isfinite(s->values[i]))
                status = tg_fail(TG_FAILED,
                                 "after step %lld, %s/%s is NaN or infinite; lower --lr, or scale the "
                                 "features down",
                                 (long long)job->steps, group, weight->name);
        }
        tg_checkpoint_write_weight(file, group, weight->name, shape_of(weight), s->values);
    }
    return tg_comm_agree(job->comm, status);
}

static tg_status write_weights(const tg_job *job, tg_checkpoint *file)
{
    static const char *const moments[] = {"/optimizer/first_moment", "/optimizer/second_moment"};
    const tg_program *program = &job->program;
    staging s;
    tg_status status = stage(&s, job);
    if (!status) status = write_row(job, file, "/model", program->weights, program->weight_count, &s);
    for (int i = 0; !status && i < TG_COUNT(moments); i++)
        if (program->moments[i])
            status = write_row(job, file, moments[i], program->moments[i], program->trained_count, &s);
    tg_arena_release(&s.arena);
    return status;
}

/* ---- Memory ---- */

/* A slice of the memory, as the separate arrays of a checkpoint. */
typedef struct {
    const tg_job *job;
    tg_checkpoint *file;
    tg_saved_memory saved;
    tg_arena arena;
} memory_file;

static tg_status open_memory(memory_file *m, const tg_job *job, tg_checkpoint *file)
{
    const tg_memory_shape *shape = &job->model->memory;
    const tg_row rows = tg_slice_rows(job->comm, job->data.nodes, (size_t)shape->width * sizeof(float));
    *m = (memory_file){.job = job, .file = file};
    m->saved.state = tg_arena_take(&m->arena, rows, (size_t)shape->state_width * sizeof(float));
    m->saved.mail = tg_arena_take(&m->arena, rows, (size_t)shape->mail_width * sizeof(float));
    m->saved.time = tg_arena_take(&m->arena, rows, sizeof(tg_stamp));
    tg_status status = tg_checkpoint_open_memory(file, job->data.nodes, shape->state_width, shape->mail_width,
                                                 job->data.clock.integer);
    if (!status) status = tg_arena_status(&m->arena, "a checkpoint");
    return tg_comm_agree(job->comm, status);
}

static tg_status write_memory(void *context, const tg_slice *slice)
{
    const memory_file *m = context;
    const tg_memory_shape *shape = &m->job->model->memory;
    for (int64_t i = 0; i < slice->rows; i++) {
        const float *row = (const float *)slice->records + i * shape->width;
        tg_time time;
        memcpy(m->saved.state + i * shape->state_width, row, (size_t)shape->state_width * sizeof *row);
        memcpy(m->saved.mail + i * shape->mail_width, row, (size_t)shape->mail_width * sizeof *row);
        memcpy(&time, row + shape->time_column, sizeof time);
        m->saved.time[i] = tg_clock_stamp(m->job->data.clock, time);
    }
    return tg_checkpoint_write_memory(m->file, slice->first, slice->rows, &m->saved);
}

static tg_status read_memory(void *context, tg_slice *slice)
{
    const memory_file *m = context;
    const tg_memory_shape *shape = &m->job->model->memory;
    const tg_status status = tg_checkpoint_read_memory(m->file, slice->first, slice->rows, &m->saved);
    for (int64_t i = 0; !status && i < slice->rows; i++) {
        float *row = (float *)slice->records + i * shape->width;
        const tg_time time = tg_clock_time(m->job->data.clock, m->saved.time[i]);
        memcpy(row, m->saved.mail + i * shape->mail_width, (size_t)shape->mail_width * sizeof *row);
        memcpy(row + shape->time_column, &time, sizeof time);
    }
    tg_slice_to_owners(slice, &m->job->shard.partition);
    return status;
}

tg_status tg_state_save(tg_job *job, const char *path, int64_t epoch, tg_event position,
                        const json_t *settings)
{
    const tg_checkpoint_header header = {.epoch = epoch,
                                         .steps = job->steps,
                                         .position = position,
                                         .data = tg_job_data_identity(job),
                                         .settings = settings};
    tg_checkpoint *file = NULL;
    memory_file memory = {0};
    tg_status status = tg_checkpoint_create(&file, path, &header, job->comm);
    if (!status) status = write_weights(job, file);
    if (!status) status = open_memory(&memory, job, file);
    if (!status)
        status = tg_table_collect(&job->shard.memory, job->backend, job->comm, &job->shard.partition,
                                  write_memory, &memory);
    tg_arena_release(&memory.arena);
    return tg_checkpoint_close(file, status);
}

tg_status tg_state_restore(tg_job *job, const char *path)
{
    tg_checkpoint *file = NULL;
    memory_file memory = {0};
    tg_status status = set_weights(job, path);
    if (!status) status = tg_checkpoint_open(&file, path, job->comm);
    if (!status) status = open_memory(&memory, job, file);
    if (!status)
        status =
            tg_table_fill(&job->shard.memory, job->backend, job->comm, job->data.nodes, read_memory, &memory);
    tg_arena_release(&memory.arena);
    return tg_checkpoint_close(file, status);
}
