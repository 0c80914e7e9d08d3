/* Optimizers and schedules, from their flags, against values that PyTorch gave. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "api/options.h"
#include "base/names.h"
#include "cpu/cpu.h"
#include "pytorch/optimizers.inc"
#include "train/schedule.h"
#include "unit.h"

/* `flags` is "name=value name=value". */
static tg_optimizing_settings settings_of(const char *flags)
{
    tg_optimizing_settings settings = {0};
    tg_options_default(&tg_optimizing_table, &settings);
    settings.rate = peak_rate;
    settings.schedule = TG_SCHEDULE_CONSTANT;
    settings.warmup = 0;
    tg_option_list list;
    tg_options_flatten(&list, tg_optimizing_table.options, tg_optimizing_table.count);
    char name[32], value[32];
    for (int used = 0; sscanf(flags, " %31[^=]=%31s%n", name, value, &used) == 2; flags += used) {
        const tg_option *option = list.options;
        while (!tg_names_equal(option->name, name)) option++;
        assert_ok(tg_option_assign(option, value, &settings));
    }
    assert_ok(tg_optimizing_check(&settings));
    return settings;
}

static void schedules_match_pytorch(void **state)
{
    (void)state;
    for (const expectation *e = rates; e < rates + TG_COUNT(rates); e++) {
        const tg_optimizing_settings settings = settings_of(e->flags);
        tg_schedule schedule = {.settings = &settings, .steps = STEPS, .epoch_steps = EPOCH_STEPS};
        for (int step = 0; step < STEPS; step++) {
            assert_near(tg_schedule_rate(&schedule, step), e->values[step], 1e-12, e->flags);
            if ((step + 1) % EPOCH_STEPS == 0)
                tg_schedule_update(&schedule.state, &settings, figures[step / EPOCH_STEPS]);
        }
    }
}

static void a_schedule_stays_at_its_end(void **state)
{
    (void)state;
    tg_optimizing_settings settings = settings_of("min-lr=0.001 warmup=2");
    const tg_schedule schedule = {.settings = &settings, .steps = STEPS, .epoch_steps = EPOCH_STEPS};
    for (settings.schedule = TG_SCHEDULE_LINEAR; settings.schedule < TG_SCHEDULE_PLATEAU; settings.schedule++)
        for (int64_t step = 1000; step < 1000 + STEPS; step++)
            assert_near(tg_schedule_rate(&schedule, step), 0.001, 0, "a late rate");
}

/* The least that makes a program: its weights are the first WEIGHTS of the row. */
static void build(tg_net *net)
{
    tg_net_begin(net, 0);
    const tg_tensor weight = tg_net_parameters(net, "weight", 1, WEIGHTS, true);
    const tg_tensor bias = tg_net_parameters(net, "bias", 1, 1, true);
    net->objective.logits = tg_net_port(net, "logits", 1, 1, 1, sizeof(float));
    tg_net_score(net, net->objective.logits, tg_net_port(net, "source", 2, 1, WEIGHTS, sizeof(float)),
                 tg_net_port(net, "candidate", 3, 1, WEIGHTS, sizeof(float)), weight, bias);
}

static void descend(const unit_job *job, const tg_optimizing_settings *settings, float weights[WEIGHTS])
{
    tg_backend *backend = job->backend;
    tg_workspace workspace = tg_workspace_for(backend);
    tg_net *net = unit_take(&workspace.host, 1, sizeof *net);
    void *ports[4] = {unit_take(&workspace.device, 1, sizeof(tg_step))};
    const tg_row rows[] = {1, 1};
    tg_program program;
    build(net);
    assert_ok(tg_program_create(&program, net, tg_optimizer_of(settings), rows, &workspace));
    tg_program_bind(&program, rows, ports);
    int count = 0;
    const tg_op *ops = tg_program_ops(&program, TG_PHASE_OPTIMIZE, TG_PHASE_OPTIMIZE, &count);
    assert_ok(backend->prepare(backend, ops, count));

    const tg_schedule schedule = {.settings = settings, .steps = STEPS, .epoch_steps = EPOCH_STEPS};
    float gradients[WEIGHTS];
    tg_backend_copy_now(backend, &job->comm, program.weights, weights, sizeof gradients);
    for (int taken = 0; taken < STEPS; taken++) {
        tg_step step = {.training = true};
        tg_schedule_fill(&schedule, taken, &step);
        for (int i = 0; i < WEIGHTS; i++)
            gradients[i] = (float)((i ? 0.3 + taken % 4 * 0.8 : 1e-9) * sin(1 + i + 0.4 * i * taken));
        tg_backend_copy_now(backend, &job->comm, ports[0], &step, sizeof step);
        tg_backend_copy_now(backend, &job->comm, program.gradients.device, gradients, sizeof gradients);
        backend->replay(backend, ops, count);
    }
    tg_backend_copy_now(backend, &job->comm, weights, program.weights, sizeof gradients);
    tg_workspace_release(&workspace);
}

/* Each step may round a weight of size 1 the other way. */
static void optimizers_match_pytorch(void **state)
{
    double worst = 0;
    for (const expectation *e = final_weights; e < final_weights + TG_COUNT(final_weights); e++) {
        const tg_optimizing_settings settings = settings_of(e->flags);
        float weights[WEIGHTS];
        for (int i = 0; i < WEIGHTS; i++) weights[i] = (float)cos(i);
        descend(*state, &settings, weights);
        for (int i = 0; i < WEIGHTS; i++) {
            const double size = fmax(1, fabs(e->values[i]));
            assert_near(weights[i], e->values[i], STEPS * FLT_EPSILON * size, e->flags);
            worst = fmax(worst, fabs(weights[i] - e->values[i]) / size);
        }
    }
    print_message("the largest error is %.2g\n", worst);
}

/* Else ranks with unequal shares of a host's cores would clip differently, and their weights would drift. */
static void the_length_has_the_same_bits_on_any_threads(void **state)
{
    (void)state;
    enum { COUNT = 3001, ROWS = 40, TEAMS = 3 };
    float x[COUNT], lengths[TEAMS][ROWS];
    tg_op op = tg_op_of(TG_OP_LENGTH);
    for (int team = 0; team < TEAMS; team++) {
        tg_backend *cpu = NULL;
        assert_ok(tg_cpu_create(&cpu, team + 1, false));
        for (int row = 0; row < ROWS; row++) {
            for (int i = 0; i < COUNT; i++) x[i] = (float)unit_below(row, i, 1000000) / 1e5F;
            op.rows =
                (tg_rows_args){.y = tg_tensor_of(&lengths[team][row], 1, 1), .x = tg_tensor_of(x, 1, COUNT)};
            assert_ok(cpu->prepare(cpu, &op, 1));
            cpu->run(cpu, &op, 1);
        }
        cpu->destroy(cpu);
        assert_memory_equal(lengths[team], lengths[0], sizeof lengths[0]);
    }
}

int main(int argc, char **argv)
{
    unit_job job;
    unit_begin(&job, argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(schedules_match_pytorch),
                                       cmocka_unit_test(a_schedule_stays_at_its_end),
                                       cmocka_unit_test_prestate(optimizers_match_pytorch, &job),
                                       cmocka_unit_test(the_length_has_the_same_bits_on_any_threads)};
    return unit_end(&job, cmocka_run_group_tests(tests, NULL, NULL));
}
