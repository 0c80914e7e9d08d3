#include "train/state.h"

#include <math.h>
#include <stdio.h>

#include "io/epochs.h"
#include "io/increments.h"
#include "train/memory_file.h"

static const char model_group[] = "/model";
static const char *const moment_groups[] = {"/optimizer/first_moment", "/optimizer/second_moment"};

/* The host's copy of a row of the program, and room for one weight of it as a checkpoint has that. */
typedef struct {
    float *row, *values;
    char name[128]; /* that weight's path */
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

static tg_saved_array array_of(staging *s, const char *group, const tg_weight *weight)
{
    snprintf(s->name, sizeof s->name, "%s/%.*s", group, TG_NAME_SIZE, weight->name);
    if (weight->vector) return (tg_saved_array){s->name, "output", TG_SAVED_FLOAT, size_of(weight), 0};
    return (tg_saved_array){s->name, "output, input", TG_SAVED_FLOAT, weight->view.rows,
                            weight->view.columns};
}

/* How much of a row of the program a group has: the optimizer has the trained weights, which come first. */
static int64_t places_in(const tg_job *job, const char *group)
{
    return group == model_group ? job->program.weight_count : job->program.trained_count;
}

/* ---- Reading ---- */

static const char classifier[] = "classifier.";

/* A link model's weights can start a classifier, which then keeps its own starting ones. */
static bool is_optional(const tg_job *job, tg_checkpoint *file, const char *path, const tg_weight *weight)
{
    tg_saved_array any = {.name = "/model/classifier.out.bias"};
    if (path != job->settings.init || strncmp(weight->name, classifier, strlen(classifier)) != 0)
        return false;
    tg_checkpoint_measure(file, &any);
    return !any.rows;
}

/* Lists the beginnings of the names of heads that this job has no use for. */
static void list_other_heads(const tg_job *job, const char **names)
{
    const tg_task task = job->model->settings.task;
    if (task == TG_TASK_LINK) return;
    *names++ = "predictor.";
    *names++ = "pair.";
    if (task == TG_TASK_EMBED) *names = classifier;
}

static tg_status read_group(tg_job *job, const char *path, const char *group, staging *s)
{
    const tg_net *net = job->program.net;
    const char *names[TG_MAX_WEIGHTS + 4] = {0};
    list_other_heads(job, names + net->weight_count);
    tg_checkpoint *file = NULL;
    tg_status status = tg_checkpoint_open(&file, path, NULL);
    for (int w = 0; !status && w < net->weight_count; w++) {
        const tg_weight *weight = &net->weights[w];
        const tg_saved_array array = array_of(s, group, weight);
        names[w] = weight->name;
        if (tg_program_place_of(&job->program, weight, 0) >= places_in(job, group) ||
            is_optional(job, file, path, weight))
            continue;
        status = tg_checkpoint_get(file, &array, s->values);
        job->took_weights = true;
        for (int64_t i = 0; !status && i < size_of(weight); i++) {
            s->row[tg_program_place_of(&job->program, weight, i)] = s->values[i];
            if (!isfinite(s->values[i]))
                status = tg_fail(TG_BAD_INPUT, "%s: %s holds a NaN or an infinity", path, array.name);
        }
    }
    if (!status) status = tg_checkpoint_has_only(file, names);
    return tg_checkpoint_close(file, status);
}

/* A classifier that is to be calibrated starts by predicting the share that each class has of its loss. */
static void start_at_prior(const tg_job *job, float *row)
{
    const tg_net *net = job->program.net;
    const tg_labels *labels = &job->local.labels;
    if (!job->calibration.enabled || job->settings.class_weights == TG_WEIGHTS_BALANCED) return;
    for (const tg_weight *weight = net->weights; weight < net->weights + net->weight_count; weight++)
        for (int c = 0; !strcmp(weight->name, "classifier.out.bias") && c < labels->classes; c++)
            row[tg_program_place_of(&job->program, weight, c)] =
                (float)log((double)(labels->counts[c] + 1) / (double)(labels->counts[labels->commonest] + 1));
}

/* From a file, which rank 0 reads, or from the seed. */
static tg_status set_row(tg_job *job, const char *path, const char *group, float *row)
{
    const tg_comm *comm = job->comm;
    const size_t bytes = (size_t)places_in(job, group) * sizeof(float);
    staging s;
    tg_status status = stage(&s, job);
    if (!status && group == model_group) {
        tg_program_initial_weights(&job->program, (uint64_t)job->settings.seed, s.row);
        start_at_prior(job, s.row);
    }
    if (!status && path) status = tg_comm_agree(comm, comm->rank ? TG_OK : read_group(job, path, group, &s));
    if (!status) {
        tg_comm_broadcast(comm, s.row, bytes, 0);
        tg_backend_copy_now(job->backend, comm, row, s.row, bytes);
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
    return set_row(job, job->settings.init, model_group, job->program.weights);
}

static tg_status load(tg_job *job, const char *path, tg_node nodes, tg_unlanded *unlanded)
{
    tg_checkpoint *file = NULL;
    tg_status status = set_row(job, path, model_group, job->program.weights);
    if (!status) status = tg_checkpoint_open(&file, path, job->comm);
    if (!status) status = tg_memory_load(job, file, nodes);
    if (!status) status = tg_calibration_load(&job->calibration, file, job->comm);
    if (!status && unlanded)
        status = tg_unlanded_load(unlanded, job->model->memory, file, &job->shard.partition, job->backend,
                                  job->comm);
    return tg_checkpoint_close(file, status);
}

tg_status tg_state_restore(tg_job *job, const char *path)
{
    tg_checkpoint_header header = {0};
    tg_status status = tg_checkpoint_verify(path, job->comm, NULL);
    if (!status) status = tg_checkpoint_read_header(&header, path, job->comm);
    if (!status) status = load(job, path, tg_min(header.data.nodes, job->data.nodes), NULL);
    tg_pipeline_forget_memory(job->pipeline);
    tg_checkpoint_header_release(&header);
    return status;
}

tg_status tg_state_resume(tg_job *job, const char *path, tg_node nodes, tg_unlanded *unlanded)
{
    tg_status status = load(job, path, nodes, unlanded);
    for (int i = 0; !status && i < TG_COUNT(moment_groups); i++)
        if (job->program.moments[i]) status = set_row(job, path, moment_groups[i], job->program.moments[i]);
    return status;
}

/* ---- Writing ---- */

/* Writes a row of the program as one array for each weight there. */
static tg_status write_row(const tg_job *job, tg_checkpoint *file, const char *group, const float *row,
                           int64_t steps, staging *s)
{
    const tg_net *net = job->program.net;
    const int64_t count = places_in(job, group);
    tg_status status = TG_OK;
    tg_backend_copy_now(job->backend, job->comm, s->row, row, (size_t)count * sizeof(float));
    for (const tg_weight *weight = net->weights; weight < net->weights + net->weight_count; weight++) {
        const tg_saved_array array = array_of(s, group, weight);
        if (tg_program_place_of(&job->program, weight, 0) >= count) continue;
        for (int64_t i = 0; i < size_of(weight); i++) {
            s->values[i] = s->row[tg_program_place_of(&job->program, weight, i)];
            if (!status && !isfinite(s->values[i]))
                status = tg_fail(TG_FAILED, "after step %lld, %s is NaN or infinite; lower --lr",
                                 (long long)steps, array.name);
        }
        tg_checkpoint_put(file, &array, s->values);
    }
    return tg_comm_agree(job->comm, status);
}

static tg_status write_weights(const tg_job *job, tg_checkpoint *file, int64_t steps)
{
    const tg_program *program = &job->program;
    staging s;
    tg_status status = stage(&s, job);
    if (!status) status = write_row(job, file, model_group, program->weights, steps, &s);
    for (int i = 0; !status && i < TG_COUNT(moment_groups); i++)
        if (program->moments[i])
            status = write_row(job, file, moment_groups[i], program->moments[i], steps, &s);
    tg_arena_release(&s.arena);
    return status;
}

tg_status tg_state_save(tg_job *job, const char *path, const tg_checkpoint_header *header,
                        const tg_results *history, const tg_unlanded *unlanded)
{
    tg_checkpoint *file = NULL;
    tg_status status = tg_checkpoint_create(&file, path, header, job->comm);
    if (!status) status = write_weights(job, file, header->steps);
    if (!status) tg_scaling_save(&job->scaling, file);
    if (!status) tg_calibration_save(&job->calibration, file);
    if (!status) status = tg_memory_save(job, file);
    if (!status && unlanded) status = tg_unlanded_save(unlanded, job->model->memory, file, job->comm);
    if (!status && history)
        status = history->increments ? tg_increments_write(file, history->increments, job->comm)
                                     : tg_epochs_write(file, history, job->comm);
    return tg_checkpoint_close(file, status);
}
