/* The library as a guest: one process uses it again and again, through every kind of failure, and is left as
 * it was. A build with the sanitizers also finds any leak of memory. */
#include <cblas.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client.h"

#define USUAL AS_COLUMNS, SMALL, "epochs=2", "device=cpu"

static int descriptors_before;
static long stride; /* between the allocations that fail: the program's argument */

static tgpipe_status train(const tgpipe_context *context, const char *const *options, double *ap)
{
    tgpipe_column columns[COLUMNS];
    const tgpipe_table events = events_table(columns, 0, TRAINED);
    tgpipe_result *result = NULL;
    const tgpipe_status status = tgpipe_train(context, &events, options, &result);
    assert_true(!status == !!result);
    if (result) *ap = tgpipe_result_number(result, "test/ap");
    tgpipe_result_destroy(result);
    return status;
}

static double usual_ap;

static void assert_trains_as_usual(void)
{
    double ap = 0;
    assert_ok(train(NULL, OPTIONS(USUAL), &ap));
    assert_true(ap == usual_ap);
}

static void it_trains_twice_to_the_same_result(void **state)
{
    (void)state;
    double other = 0;
    assert_ok(train(NULL, OPTIONS(USUAL, "output=tgn"), &usual_ap));
    assert_true(usual_ap > 0 && usual_ap < 1);
    descriptors_before = count_entries("/proc/self/fd");
    assert_ok(train(NULL, OPTIONS(USUAL, "output=apan", "model=apan"), &other));
    assert_true(other != usual_ap);
    assert_trains_as_usual();
}

/* ---- Predictors ---- */

typedef struct {
    const char *run;
    int piece; /* events in each call that adds some */
    tgpipe_status status;
    char *top; /* after all events */
} session;

static void *run_session(void *argument)
{
    session *s = argument;
    tgpipe_predictor *predictor = NULL;
    tgpipe_answers *answers = NULL;
    s->status = tgpipe_predictor_open(&predictor, NULL, s->run, OPTIONS("device=cpu", "threads=2"));
    for (int first = TRAINED; !s->status && first < EVENTS; first += s->piece) {
        tgpipe_column columns[COLUMNS];
        const tgpipe_table events = events_table(columns, first, first + s->piece);
        s->status = tgpipe_embed(predictor, NULL, NULL, NULL);
        if (!s->status) s->status = tgpipe_predictor_add(predictor, &events, NULL, NULL);
    }
    if (!s->status) s->status = tgpipe_top(predictor, NULL, NULL, 3, OPTIONS("exclude-seen"), &answers);
    s->top = answers ? take_csv(answers) : NULL;
    tgpipe_predictor_close(predictor);
    return NULL;
}

static void two_threads_use_two_predictors(void **state)
{
    (void)state;
    session alone[] = {{"tgn", .piece = 2}, {"apan", .piece = 2}}, together[] = {alone[0], alone[1]};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) run_session(&alone[i]);
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_session, &together[i]), 0);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    assert_string_not_equal(alone[0].top, alone[1].top);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(together[i].status, TGPIPE_OK);
        assert_string_equal(together[i].top, alone[i].top);
        free(together[i].top);
        free(alone[i].top);
    }
}

static void *train_often(void *ap)
{
    tgpipe_column columns[COLUMNS];
    const tgpipe_table events = events_table(columns, 0, TRAINED);
    for (int i = 0; i < 10; i++) {
        tgpipe_result *result = NULL;
        tgpipe_train(NULL, &events, OPTIONS(USUAL, "runs-folder=runs"), &result);
        if (tgpipe_result_number(result, "test/ap") != usual_ap) *(double *)ap = NAN;
        tgpipe_result_destroy(result);
    }
    return NULL;
}

static void three_threads_train(void **state)
{
    (void)state;
    pthread_t threads[3];
    double aps[3] = {usual_ap, usual_ap, usual_ap};
    for (int i = 0; i < 3; i++) assert_int_equal(pthread_create(&threads[i], NULL, train_often, &aps[i]), 0);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < 3; i++) assert_true(aps[i] == usual_ap);
    assert_int_equal(count_entries("runs"), 30);
}

/* ---- Failures ---- */

static void it_goes_on_after_bad_input(void **state)
{
    (void)state;
    tgpipe_predictor *predictor = NULL;
    double ap = 0;
    write_file("bad.csv", "src,dst,time\na,b,1\nb,c,2\nc,a,\n");
    write_file("cut.h5", "\x89HDF\r\n\x1a\n and no more");
    assert_fails(tgpipe_train(NULL, &(tgpipe_table){.path = "bad.csv"}, NULL, NULL), TGPIPE_BAD_INPUT,
                 "line 4");
    assert_fails(tgpipe_train(NULL, &(tgpipe_table){.path = "cut.h5"}, NULL, NULL), TGPIPE_BAD_INPUT,
                 "cut.h5");
    assert_fails(tgpipe_train(NULL, NULL, NULL, NULL), TGPIPE_BAD_INPUT, "NULL");
    assert_fails(tgpipe_predictor_open(&predictor, NULL, "cut.h5", NULL), TGPIPE_BAD_INPUT, "cut.h5");
    assert_null(predictor);
    assert_fails(train(NULL, OPTIONS("epohcs=1"), &ap), TGPIPE_BAD_INPUT, "did you mean `epochs`?");
    assert_fails(train(NULL, OPTIONS("dim=0"), &ap), TGPIPE_BAD_INPUT, "`dim`: 0 is out of range");
    assert_fails(train(NULL, OPTIONS("output=tgn"), &ap), TGPIPE_BAD_INPUT, "is not empty");
    assert_trains_as_usual();
}

/* Allocations fail in turn. The call then fails with a message, or does without the memory. */
static void it_goes_on_after_any_failed_allocation_in_training(void **state)
{
    (void)state;
    long failures = 0;
    for (long count = 0; !count || has_failed_allocation(); count += stride) {
        double ap = 0;
        fail_allocation_after(count);
        const tgpipe_status status = train(NULL, OPTIONS(USUAL), &ap);
        if (status) assert_fails(status, TGPIPE_FAILED, "memory");
        if (!status) assert_true(ap == usual_ap);
        failures += status != TGPIPE_OK;
    }
    fail_allocation_after(-1);
    assert_true(failures > 100 / stride);
}

static void and_in_a_predictor(void **state)
{
    (void)state;
    session usual = {"tgn", .piece = EVENTS - TRAINED};
    run_session(&usual);
    long failures = 0;
    for (long count = 0; !count || has_failed_allocation(); count += stride) {
        session s = {usual.run, .piece = usual.piece};
        fail_allocation_after(count);
        run_session(&s);
        if (s.status) assert_fails(s.status, TGPIPE_FAILED, "memory");
        if (!s.status) assert_string_equal(s.top, usual.top);
        failures += s.status != TGPIPE_OK;
        free(s.top);
    }
    fail_allocation_after(-1);
    free(usual.top);
    assert_true(failures > 100 / stride);
}

/* CTest has the emulator fail one launch, in the first epoch. */
static void it_goes_on_after_a_fault_of_the_gpu(void **state)
{
    (void)state;
    if (!getenv("TGPIPE_EMULATOR_FAIL")) skip();
    double ap = 0;
    assert_fails(train(NULL, OPTIONS(USUAL, "device=cuda"), &ap), TGPIPE_FAILED, "the GPU failed");
    assert_trains_as_usual();
    assert_ok(train(NULL, OPTIONS(USUAL, "device=cuda"), &ap));
    assert_true(ap > usual_ap - 0.01 && ap < usual_ap + 0.01);
    descriptors_before++; /* the emulator keeps one for its poisoned pages */
}

/* ---- Cancelling ---- */

typedef struct {
    bool in_training;
    int patience; /* times that it is asked before it cancels */
} canceller;

static const char *cancel(void *user, bool checkpoint)
{
    canceller *c = user;
    return checkpoint == c->in_training && --c->patience < 0 ? "by the test" : NULL;
}

static void a_cancelled_run_resumes_to_the_same_result(void **state)
{
    (void)state;
    canceller c = {.in_training = false};
    tgpipe_context *context = NULL;
    double ap = 0;
    assert_ok(tgpipe_context_create(&context, &(tgpipe_client){.cancel = cancel, .user = &c}, NULL));
    assert_fails(train(context, OPTIONS(USUAL, "output=cancelled"), &ap), TGPIPE_STOPPED,
                 "stopped by the test");
    assert_int_not_equal(access("cancelled", F_OK), 0);
    c = (canceller){.in_training = true, .patience = 3};
    assert_fails(train(context, OPTIONS(USUAL, "output=cancelled"), &ap), TGPIPE_STOPPED,
                 "by the test, with a checkpoint");
    tgpipe_context_destroy(context);
    assert_ok(train(NULL, OPTIONS(USUAL, "output=cancelled", "resume"), &ap));
    assert_true(ap == usual_ap);
}

static char *embeddings_at(tgpipe_predictor *predictor, const char *at)
{
    tgpipe_answers *answers = NULL;
    return tgpipe_embed(predictor, NULL, OPTIONS(at), &answers) ? NULL : take_csv(answers);
}

/* Going back in time, a stream's predictor loads events again that it had let go. */
static void a_cancelled_query_changes_nothing(void **state)
{
    (void)state;
    canceller c = {.patience = INT32_MAX};
    tgpipe_context *context = NULL;
    tgpipe_predictor *predictor = NULL;
    assert_ok(tgpipe_stream(
        NULL, "tgn/data.h5",
        OPTIONS(SMALL, "epochs=1", "device=cpu", "output=stream", "increment=30", "retain=10"), NULL));
    assert_ok(tgpipe_context_create(&context, &(tgpipe_client){.cancel = cancel, .user = &c}, NULL));
    assert_ok(tgpipe_predictor_open(&predictor, context, "stream", OPTIONS("device=cpu", "threads=1")));
    char *expected = embeddings_at(predictor, "at=1200"), *early = NULL;
    int patience = 0;
    for (; !early; patience++) {
        c.patience = patience;
        early = embeddings_at(predictor, "at=1060");
        c.patience = INT32_MAX;
        char *found = embeddings_at(predictor, "at=1200");
        assert_non_null(found);
        assert_string_equal(found, expected);
        free(found);
    }
    assert_true(patience > 1);
    free(early);
    free(expected);
    tgpipe_predictor_close(predictor);
    tgpipe_context_destroy(context);
}

/* ---- What is left ---- */

static void the_callers_threading_is_restored(void **state)
{
    (void)state;
    omp_set_num_threads(3);
#ifdef TG_HAVE_OPENBLAS
    openblas_set_num_threads(2);
    const int blas_threads = openblas_get_num_threads(), own_threads = omp_get_max_threads();
    assert_trains_as_usual();
    assert_int_equal(openblas_get_num_threads(), blas_threads);
#else
    const int own_threads = omp_get_max_threads();
    assert_trains_as_usual();
#endif
    assert_int_equal(omp_get_max_threads(), own_threads);
}

static void no_file_is_left_open_or_behind(void **state)
{
    (void)state;
    assert_int_equal(count_entries("/proc/self/fd"), descriptors_before);
    assert_int_equal(count_entries("temporary"), 0);
}

int main(int argc, char **argv)
{
    stride = argc > 1 ? strtol(argv[1], NULL, 10) : 11;
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_trains_twice_to_the_same_result),
                                       cmocka_unit_test(two_threads_use_two_predictors),
                                       cmocka_unit_test(three_threads_train),
                                       cmocka_unit_test(it_goes_on_after_bad_input),
                                       cmocka_unit_test(it_goes_on_after_any_failed_allocation_in_training),
                                       cmocka_unit_test(and_in_a_predictor),
                                       cmocka_unit_test(it_goes_on_after_a_fault_of_the_gpu),
                                       cmocka_unit_test(a_cancelled_run_resumes_to_the_same_result),
                                       cmocka_unit_test(a_cancelled_query_changes_nothing),
                                       cmocka_unit_test(the_callers_threading_is_restored),
                                       cmocka_unit_test(no_file_is_left_open_or_behind)};
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
