/* The time of each op in a TGN step of the size of Wikipedia's, from replays between fences. */
#include "selftest/checks.h"

#include <stdio.h>

#include "base/system.h"
#include "selftest/mock_step.h"

extern const tg_model_kind tg_tgn;

enum { WARM_UPS = 2, COPIES = 16 };
static const double long_enough = 0.01, launch_bound = 1e-4; /* seconds */

static double time_replays(const tg_checks *checks, const tg_op *ops, int count, int replays)
{
    tg_backend *backend = checks->backend;
    const double began = tg_seconds();
    for (int i = 0; i < replays; i++) backend->replay(backend, ops, count);
    tg_backend_wait(backend, checks->comm, backend->mark(backend, TG_QUEUE_STEP));
    return tg_seconds() - began;
}

static double time_list(const tg_checks *checks, const tg_op *ops, int count)
{
    time_replays(checks, ops, count, WARM_UPS);
    for (int replays = 1;; replays *= 2) {
        const double seconds = time_replays(checks, ops, count, replays);
        if (seconds >= long_enough) return seconds / replays;
    }
}

/* A short op is timed in a list of its copies, which shares the cost of a replay as a step does. */
static double time_op(const tg_checks *checks, const tg_op *op)
{
    const double alone = time_list(checks, op, 1);
    if (alone > launch_bound) return alone;
    tg_op copies[COPIES];
    for (int i = 0; i < COPIES; i++) copies[i] = *op;
    return time_list(checks, copies, COPIES) / COPIES;
}

/* Repeats make an accumulated result grow, so each op starts from a fresh run of those before it. */
static void print_table(const tg_checks *checks, const tg_mock_step *step)
{
    int count = 0;
    const tg_op *ops = tg_program_ops(&step->program, 0, TG_PHASES - 1, &count);
    const double whole = time_list(checks, ops, count);
    double total = 0;
    printf("\n%-12s %-36s %6s %7s %12s\n", "op", "result", "rows", "columns", "microseconds");
    for (int i = 0; i < count; i++) {
        const tg_tensor result = ops[i].operand[0];
        if (i) checks->backend->run(checks->backend, ops, i);
        const double seconds = time_op(checks, &ops[i]);
        total += seconds;
        printf("%-12s %-36s %6d %7d %12.1f\n", tg_op_name(ops[i].kind),
               result.array ? step->model->net.arrays[result.array].name : "-", result.rows, result.columns,
               1e6 * seconds);
    }
    printf("%-64s %12.1f\n%-64s %12.1f\n\n", "sum of the ops", 1e6 * total, "whole step", 1e6 * whole);
}

static tg_status time_step(const tg_checks *checks)
{
    const tg_model_settings settings = {.traits = tg_tgn.traits,
                                        .heads = 2,
                                        .snapshots = 1,
                                        .dim = 100,
                                        .hops = 1,
                                        .dropout = 0.1F,
                                        .edge_dim = 172};
    tg_row rows[TG_DIMS] = {
        [TG_DIM_EVENTS] = 600, [TG_DIM_NODES] = 1683,   [TG_DIM_FEATURED] = 5003, [TG_DIM_WRITES] = 500,
        [TG_DIM_ROOTS] = 1750, [TG_DIM_REACHED] = 6907, [TG_DIM_EDGES] = 15000};
    rows[TG_DIM_CANDIDATES] = 2 * rows[TG_DIM_EVENTS];
    tg_mock_step step;
    const tg_status status =
        tg_mock_step_create(&step, &tg_tgn, &settings, rows, 0, checks->backend, checks->comm);
    if (!status) print_table(checks, &step);
    tg_mock_step_destroy(&step);
    return status;
}

tg_status tg_print_timings(const tg_checks *checks)
{
    return tg_comm_agree(checks->comm, checks->comm->rank ? TG_OK : time_step(checks));
}
