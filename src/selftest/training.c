/* A short training run on all ranks' devices, against the same run on one CPU thread of rank 0.
 *
 * It uses SGD, since Adam turns the rounding of a gradient near zero into a whole step, and a low rate,
 * since at 0.1 one unit that rounds across its kink sets off others until the two runs are 4% apart. */
#include "selftest/checks.h"

#include <math.h>
#include <unistd.h>

#include "api/resolve.h"
#include "api/settings.h"
#include "base/files.h"
#include "io/hdf5/generate.h"
#include "train/trainer.h"

enum { EPOCHS = 2 };

/* Rounding moves a loss by about its own size: 1e-7 a term, 1e-3 with TF32, or 8e-3 with bf16. It can also
 * put a unit on the other side of a ReLU's kink, and a share p of such units changes a gradient by about
 * sqrt(p): one unit in this run makes 2e-3, and TF32's one in a thousand 3e-2. Other dropout masks or
 * negatives make over 0.1. */
static const double loss_tolerance[] = {[TG_FP32] = 1e-4, [TG_TF32] = 5e-3, [TG_BF16] = 4e-2};
static const double weight_tolerance[] = {[TG_FP32] = 1e-2, [TG_TF32] = 5e-2, [TG_BF16] = 1e-1};

typedef struct {
    double loss[EPOCHS];
    int64_t steps, count;
    float *before, *after; /* the trained weights */
} history;

static tg_status find_settings(tg_training_settings *settings, const char *data, tg_device_settings hardware,
                               tg_arena *arena)
{
    static const char *const given[] = {
        "dim=20",   "fanout=5",       "sampling=uniform", "dropout=0.2", "optimizer=sgd",
        "lr=0.002", "batch-size=100", "seed=1",           "staleness=1", "mitigate=0.5",
        NULL};
    tg_options options = {.data = data};
    tg_status status = tg_options_parse(&tg_train_table, given, &options, arena);
    options.running.device = hardware;
    if (!status) status = tg_options_resolve(&options, 1, NULL);
    return status ? status : tg_settings_from_options(settings, &options);
}

static tg_status run_epochs(tg_trainer *trainer, history *h, tg_arena *arena)
{
    const tg_instance *in = &trainer->instance;
    const tg_program *program = &in->model->program;
    h->count = program->trained_count;
    h->before = tg_arena_take(arena, h->count, sizeof(float));
    h->after = tg_arena_take(arena, h->count, sizeof(float));
    tg_status status = tg_comm_agree(in->data.comm, tg_arena_status(arena, "the weights"));
    const size_t bytes = (size_t)h->count * sizeof(float);
    if (!status) tg_backend_copy_now(in->backend, in->data.comm, h->before, program->weights, bytes);
    for (int epoch = 0; !status && epoch < EPOCHS; epoch++) {
        tg_pass_result pass;
        status = tg_trainer_train_epoch(trainer, epoch + 1, 0, &pass);
        h->loss[epoch] = pass.loss;
    }
    if (!status) tg_backend_copy_now(in->backend, in->data.comm, h->after, program->weights, bytes);
    h->steps = trainer->steps;
    return status;
}

static tg_status train(const char *data, tg_device_settings hardware, const tg_comm *comm, history *h,
                       tg_arena *arena)
{
    tg_training_settings settings;
    tg_trainer trainer = {0};
    tg_status status = tg_comm_agree(comm, find_settings(&settings, data, hardware, arena));
    if (!status) status = tg_trainer_create(&trainer, &settings, (tg_trainer_scope){0}, comm);
    if (!status) status = run_epochs(&trainer, h, arena);
    tg_trainer_destroy(&trainer);
    return status;
}

static tg_status generate_and_train(const char *data, history *h, tg_arena *arena)
{
    const tg_generate_settings local = {.events = 900, .nodes = 120, .edge_dim = 7, .node_dim = 5};
    const tg_device_settings reference = {.device = TG_DEVICE_CPU, .threads = 1, .baseline = true};
    const tg_comm alone = TG_COMM_ALONE;
    const tg_status status = tg_generate(&local, data);
    return status ? status : train(data, reference, &alone, h, arena);
}

static tg_status check_visible(const char *data)
{
    if (!access(data, R_OK)) return TG_OK;
    return tg_fail(TG_FAILED, "not every rank sees %s; name a shared folder with --scratch", data);
}

static void compare_losses(tg_checks *checks, const history *found, const history *expected)
{
    double squares = 0;
    for (int epoch = 0; epoch < EPOCHS; epoch++)
        squares += pow(found->loss[epoch] / expected->loss[epoch] - 1, 2);
    const double error = sqrt(squares), tolerance = loss_tolerance[checks->precision];
    const tg_status status =
        error <= tolerance ? TG_OK
                           : tg_fail(TG_FAILED, "%.6f then %.6f, and on the CPU %.6f then %.6f",
                                     found->loss[0], found->loss[1], expected->loss[0], expected->loss[1]);
    tg_check_report(checks, "training losses", status, "%.4f then %.4f, off by %.1e (tolerance %.0e)",
                    found->loss[0], found->loss[1], error, tolerance);
}

static void compare_weights(tg_checks *checks, const history *found, const history *expected)
{
    double apart = 0, moved = 0;
    for (int64_t i = 0; i < found->count; i++) {
        apart += pow(found->after[i] - expected->after[i], 2);
        moved += pow(expected->after[i] - found->before[i], 2);
    }
    const double error = sqrt(apart / moved), tolerance = weight_tolerance[checks->precision];
    const tg_status status =
        error <= tolerance
            ? TG_OK
            : tg_fail(TG_FAILED, "off by %.1e of their change (tolerance %.0e)", error, tolerance);
    tg_check_report(checks, "training weights", status,
                    "off by %.1e of their change in %lld steps (tolerance %.0e)", error,
                    (long long)found->steps, tolerance);
}

void tg_check_training(tg_checks *checks, const char *folder)
{
    const tg_comm *comm = checks->comm;
    tg_arena arena = {0};
    history found = {0}, expected = {0};
    tg_path data = {""};
    tg_status status = tg_path_format(&data, "%s/stream.h5", folder);
    const bool named = !status;
    if (!status)
        status = tg_comm_agree(comm, comm->rank ? TG_OK : generate_and_train(data.text, &expected, &arena));
    if (!status) status = tg_comm_agree(comm, check_visible(data.text));
    if (!status) status = train(data.text, checks->settings->hardware, comm, &found, &arena);
    if (!status && comm->rank) expected.after = tg_arena_take(&arena, found.count, sizeof(float));
    if (!status) status = tg_comm_agree(comm, tg_arena_status(&arena, "the weights"));
    if (status) {
        tg_check_report(checks, "training", status, "%s", "");
    } else {
        tg_comm_broadcast(comm, expected.loss, sizeof expected.loss, 0);
        tg_comm_broadcast(comm, expected.after, (size_t)found.count * sizeof(float), 0);
        compare_losses(checks, &found, &expected);
        compare_weights(checks, &found, &expected);
    }
    if (named && !comm->rank) unlink(data.text);
    tg_arena_release(&arena);
}
