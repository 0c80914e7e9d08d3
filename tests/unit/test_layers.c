/* A backend's activations, RMSNorm and LSTM cell, with their gradients, against values that PyTorch gave. */
#include <math.h>

#include "models/settings.h"
#include "nn/scalar.h"
#include "pytorch/layers.inc"
#include "unit.h"

enum { MOST_COLUMNS = POINTS + 4 * WIDTH };

/* Rows on the device. */
typedef struct {
    const unit_job *job;
    tg_arena arena;
} bench;

static bench bench_of(const unit_job *job)
{
    return (bench){job, {.allocator = &job->backend->memory[TG_PLACE_DEVICE]}};
}

static tg_tensor uploaded(bench *b, const void *bytes, size_t size, int columns)
{
    void *data = unit_take(&b->arena, 1, size);
    tg_backend_copy_now(b->job->backend, &b->job->comm, data, bytes, size);
    return tg_tensor_of(data, 1, columns);
}

/* Zeros, without `values`. */
static tg_tensor row_of(bench *b, const double *values, int columns)
{
    float floats[MOST_COLUMNS] = {0};
    for (int i = 0; values && i < columns; i++) floats[i] = (float)values[i];
    return uploaded(b, floats, sizeof floats, columns);
}

static tg_tensor any_step(bench *b)
{
    const tg_step step = {.training = true};
    return uploaded(b, &step, sizeof step, 1);
}

static void run(bench *b, tg_op op, int variant)
{
    tg_backend *backend = b->job->backend;
    op.variant = variant;
    assert_ok(backend->prepare(backend, &op, 1));
    backend->run(backend, &op, 1);
}

/* Both sides are float32: the tolerance is eight units in the last place of the value, or of 1. */
static void assert_row(bench *b, tg_tensor row, const double *expected, const char *what)
{
    float found[MOST_COLUMNS];
    tg_backend_copy_now(b->job->backend, &b->job->comm, found, row.data, sizeof found);
    for (int i = 0; i < row.columns; i++)
        assert_near(found[i], expected[i], 0x1p-20 * fmax(1, fabs(expected[i])), what);
}

static void activations_match_pytorch(void **state)
{
    bench b = bench_of(*state);
    double ones[POINTS];
    for (int i = 0; i < POINTS; i++) ones[i] = 1;
    for (int kind = 0; tg_activation_names[kind]; kind++) {
        assert_true(kind < TG_COUNT(activations));
        tg_op op = tg_op_of(TG_OP_ACTIVATE);
        op.activate =
            (tg_activate_args){row_of(&b, NULL, POINTS), row_of(&b, points, POINTS), .step = any_step(&b)};
        run(&b, op, kind);
        assert_row(&b, op.activate.y, activations[kind].values, tg_activation_names[kind]);

        op.kind = TG_OP_ACTIVATE_GRAD;
        op.activate.dy = row_of(&b, ones, POINTS);
        run(&b, op, kind);
        assert_row(&b, op.activate.y, activations[kind].slopes, tg_activation_names[kind]);
    }
    tg_arena_release(&b.arena);
}

static void rms_norm_matches_pytorch(void **state)
{
    bench b = bench_of(*state);
    const tg_tensor x = row_of(&b, rms_norm.x, WIDTH), gain = row_of(&b, rms_norm.gain, WIDTH);
    tg_op op = tg_op_of(TG_OP_NORM);
    op.norm = (tg_norm_args){.y = row_of(&b, NULL, WIDTH), .x = x, .gain = gain, .step = any_step(&b)};
    run(&b, op, TG_NORM_ALONE);
    assert_row(&b, op.norm.y, rms_norm.y, "y");

    op = tg_op_of(TG_OP_NORM_GRAD);
    op.norm_grad = (tg_norm_grad_args){row_of(&b, NULL, WIDTH), row_of(&b, NULL, WIDTH),
                                       .dy = row_of(&b, rms_norm.dy, WIDTH), .active = x, .gain = gain};
    run(&b, op, TG_NORM_ALONE);
    assert_row(&b, op.norm_grad.dx, rms_norm.dx, "dx");
    assert_row(&b, op.norm_grad.d_gain, rms_norm.d_gain, "d_gain");
    tg_arena_release(&b.arena);
}

static void the_lstm_cell_matches_pytorch(void **state)
{
    bench b = bench_of(*state);
    const tg_row one_edge[] = {0, 1};
    const tg_lstm_args a = {row_of(&b, NULL, 2 * WIDTH), row_of(&b, lstm.input, 4 * WIDTH),
                            row_of(&b, lstm.hidden, 4 * WIDTH), row_of(&b, lstm.before, 2 * WIDTH),
                            uploaded(&b, one_edge, sizeof one_edge, 1)};
    tg_op op = tg_op_of(TG_OP_LSTM);
    op.lstm = a;
    run(&b, op, 0);
    assert_row(&b, a.y, lstm.y, "y");

    op = tg_op_of(TG_OP_LSTM_GRAD);
    op.lstm_grad = (tg_lstm_grad_args){row_of(&b, NULL, 4 * WIDTH),
                                       row_of(&b, NULL, 4 * WIDTH),
                                       row_of(&b, NULL, 2 * WIDTH),
                                       row_of(&b, lstm.dy, 2 * WIDTH),
                                       a.input,
                                       a.hidden,
                                       a.before,
                                       a.starts};
    run(&b, op, 0);
    assert_row(&b, op.lstm_grad.d_input, lstm.d_input, "d_input");
    assert_row(&b, op.lstm_grad.d_hidden, lstm.d_hidden, "d_hidden");
    assert_row(&b, op.lstm_grad.d_before, lstm.d_before, "d_before");
    tg_arena_release(&b.arena);
}

static void exp_is_as_exact_as_it_says(void **state)
{
    (void)state;
    for (int i = -87000; i <= 87000; i++) {
        const float x = (float)i / 1000;
        assert_true(fabs(tg_exp(x) / exp((double)x) - 1) < 3e-7);
    }
    assert_true(tg_exp(0) == 1 && tg_exp(-INFINITY) == tg_exp(-87) && tg_exp(1e30F) == tg_exp(87));
    assert_true(isnan(tg_exp(NAN)) && isnan(tg_sigmoid(NAN)));
}

int main(int argc, char **argv)
{
    unit_job job;
    unit_begin(&job, argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(activations_match_pytorch, &job),
                                       cmocka_unit_test(exp_is_as_exact_as_it_says),
                                       cmocka_unit_test_prestate(rms_norm_matches_pytorch, &job),
                                       cmocka_unit_test_prestate(the_lstm_cell_matches_pytorch, &job)};
    return unit_end(&job, cmocka_run_group_tests(tests, NULL, NULL));
}
