/* Every op case on a backend against the float64 specification. test_differences.c holds that specification's
 * gradient ops to finite differences. */
#include <math.h>
#include <stdlib.h>

#include "spec/spec.h"
#include "unit.h"

static void specify(const tg_case *c, tg_outcome *outcome)
{
    assert_ok(tg_outcome_create(outcome, c));
    for (int round = 0; round < TG_ROUNDS - 1; round++) {
        tg_arena arena = {0};
        tg_arrays wide;
        const tg_op op = spec_widen(c, &outcome->after[round], &wide, &arena);
        spec_run(&op);
        for (int k = 0; k < c->operand_count; k++)
            for (int64_t i = 0; wide.of[k] && i < tg_operand_items(&c->operands[k]); i++)
                ((float *)outcome->after[round].of[k])[i] = (float)((const double *)wide.of[k])[i];
        tg_arena_release(&arena);
    }
}

/* Goes on after a failure, so that one run lists them all. */
static void check_table(const unit_job *job, tg_backend *const *backends, int count)
{
    int failures = 0;
    double worst = 0;
    for (int number = 0; number < tg_case_count; number++) {
        tg_case c;
        tg_outcome expected, found;
        assert_ok(tg_case_create(&c, number));
        specify(&c, &expected);
        for (int i = 0; i < count; i++) {
            assert_ok(tg_case_run(&c, backends[i], &job->comm, &found));
            if (tg_case_compare(&c, &found, &expected, job->settings.precision, &worst)) {
                print_error("%s: %s\n", backends[i]->description, tg_message());
                failures++;
            }
            tg_outcome_destroy(&found);
        }
        tg_outcome_destroy(&expected);
        tg_case_destroy(&c);
    }
    print_message("%d cases; the largest error is %.2f of its allowance\n", tg_case_count, worst);
    assert_int_equal(failures, 0);
}

static void check_isa(const unit_job *job, const char *isa)
{
    static const int teams[] = {1, 2, 5};
    tg_backend *backends[TG_COUNT(teams)] = {0};
    tg_status status = TG_OK;
    setenv("TGPIPE_CPU_ISA", isa, 1);
    for (int i = 0; !status && i < TG_COUNT(teams); i++) {
        const tg_device_settings settings = {.device = TG_DEVICE_CPU, .threads = teams[i]};
        status = tg_device_open(&backends[i], &settings, &job->comm);
    }
    unsetenv("TGPIPE_CPU_ISA");
    if (status == TG_BAD_INPUT && strcmp(isa, "baseline") != 0) skip();
    assert_ok(status);
    if (status) return;
    check_table(job, backends, TG_COUNT(teams));
    for (int i = 0; i < TG_COUNT(teams); i++) backends[i]->destroy(backends[i]);
}

static void baseline_meets_the_specification(void **state)
{
    check_isa(*state, "baseline");
}

static void avx2_meets_the_specification(void **state)
{
    check_isa(*state, "avx2");
}

static void avx512_meets_the_specification(void **state)
{
    check_isa(*state, "avx512");
}

static void the_device_meets_the_specification(void **state)
{
    const unit_job *job = *state;
    check_table(job, &job->backend, 1);
}

static void every_kind_has_a_case(void **state)
{
    (void)state;
    int cases[TG_OP_KINDS] = {0};
    for (int number = 0; number < tg_case_count; number++)
        cases[tg_case_shapes[number].kind] += tg_case_shapes[number].rows > 0;
    for (tg_op_kind kind = 0; kind < TG_OP_KINDS; kind++)
        if (!cases[kind]) fail_msg("%s has no case", tg_op_name(kind));
}

static void results_come_first(void **state)
{
    (void)state;
    for (int number = 0; number < tg_case_count; number++) {
        tg_case c = {.shape = tg_case_shapes[number]};
        tg_case_declare(&c);
        for (int k = 0; k < TG_OPERANDS; k++) {
            const int array = c.op.operand[k].array;
            if (array && (c.operands[array - 1].access != TG_READ) != (k < tg_op_results(c.op.kind)))
                fail_msg("tg_op_results is wrong about operand %d of %s", k, tg_op_name(c.op.kind));
        }
    }
}

/* Within four standard errors, in each column. A uniform number's square has a variance of 0.8. */
static void random_rows_have_mean_0_and_variance_1(void **state)
{
    const unit_job *job = *state;
    int number = 0;
    while (tg_case_shapes[number].kind != TG_OP_RANDOM_ROWS || tg_case_shapes[number].rows < 1000) number++;
    tg_case c;
    tg_outcome found;
    assert_ok(tg_case_create(&c, number));
    assert_ok(tg_case_run(&c, job->backend, &job->comm, &found));
    const tg_tensor y = tg_case_bind(&c, &found.after[0]).rows.y;
    for (int i = 0; i < y.columns; i++) {
        double sum = 0, squares = 0;
        for (tg_row row = 0; row < y.rows; row++) {
            sum += tg_at(y, row)[i];
            squares += pow(tg_at(y, row)[i], 2);
        }
        assert_near(sum / y.rows, 0, 4 / sqrt(y.rows), "a mean");
        assert_near(squares / y.rows, 1, 4 * sqrt(0.8 / y.rows), "a variance");
    }
    tg_outcome_destroy(&found);
    tg_case_destroy(&c);
}

static void assert_noticed(const tg_case *c, const tg_outcome *found, const tg_outcome *expected, float *item,
                           float wrong)
{
    const float right = *item;
    double worst = 0;
    assert_ok(tg_case_compare(c, found, expected, TG_FP32, &worst));
    *item = wrong;
    assert_int_equal(tg_case_compare(c, found, expected, TG_FP32, &worst), TG_FAILED);
    *item = right;
}

static void a_comparison_notices_each_kind_of_fault(void **state)
{
    const unit_job *job = *state;
    int number = 0;
    while (tg_case_shapes[number].kind != TG_OP_GRU || !(tg_case_shapes[number].flags & TG_CASE_SKEWED))
        number++;
    tg_case c;
    tg_outcome expected, found;
    assert_ok(tg_case_create(&c, number));
    specify(&c, &expected);
    assert_ok(tg_case_run(&c, job->backend, &job->comm, &found));

    const tg_gru_args second = tg_case_bind(&c, &found.after[1]).gru;
    float *y = tg_at(second.y, second.y.rows - 1),
          *last = tg_case_bind(&c, &found.after[TG_ROUNDS - 1]).gru.y.data;
    assert_noticed(&c, &found, &expected, y, NAN);
    assert_noticed(&c, &found, &expected, y, *y + 1e-5F);
    assert_noticed(&c, &found, &expected, y - 1, 0);
    assert_noticed(&c, &found, &expected, y + second.y.columns, 0);
    assert_noticed(&c, &found, &expected, second.own.data, 0);
    assert_noticed(&c, &found, &expected, last, nextafterf(*last, 2));
    tg_outcome_destroy(&found);
    tg_outcome_destroy(&expected);
    tg_case_destroy(&c);
}

int main(int argc, char **argv)
{
    unit_job job;
    unit_begin(&job, argc, argv);
    const struct CMUnitTest on_cpu[] = {
        cmocka_unit_test_prestate(every_kind_has_a_case, &job),
        cmocka_unit_test(results_come_first),
        cmocka_unit_test_prestate(random_rows_have_mean_0_and_variance_1, &job),
        cmocka_unit_test_prestate(a_comparison_notices_each_kind_of_fault, &job),
        cmocka_unit_test_prestate(baseline_meets_the_specification, &job),
        cmocka_unit_test_prestate(avx2_meets_the_specification, &job),
        cmocka_unit_test_prestate(avx512_meets_the_specification, &job)};
    const struct CMUnitTest on_device[] = {
        cmocka_unit_test_prestate(the_device_meets_the_specification, &job)};
    return unit_end(&job, job.backend->separate ? cmocka_run_group_tests(on_device, NULL, NULL)
                                                : cmocka_run_group_tests(on_cpu, NULL, NULL));
}
