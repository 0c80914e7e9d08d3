/* Tables and answers as they cross tgpipe.h: a file, arrays and an Arrow stream mean the same. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client.h"
#include "data/arrow.h"

#define USUAL AS_COLUMNS, SMALL, "epochs=1", "device=cpu"

/* ---- The events as an Arrow stream: in batches, with offsets, and with the destinations in a dictionary
 * ---- */

enum { BATCH = 64 };

typedef struct {
    int next, fails_at;
    char texts[2][8 * TRAINED];
    int32_t offsets[2][TRAINED + 1], codes[TRAINED];
    const void *buffers[COLUMNS + 1][3];
    struct ArrowArray arrays[COLUMNS + 1], *children[COLUMNS];
} producer;

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    (void)stream;
    static struct ArrowSchema words = {.format = "u"};
    static struct ArrowSchema fields[] = {{"u", .name = "src"},
                                          {"i", "dst", .dictionary = &words},
                                          {"l", .name = "time"},
                                          {"f", .name = "amount"}};
    static struct ArrowSchema *children[] = {&fields[0], &fields[1], &fields[2], &fields[3]};
    *out = (struct ArrowSchema){"+s", .n_children = COLUMNS, .children = children, .release = release_schema};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    static const void *no_validity[1];
    producer *p = stream->private_data;
    const int rows = TRAINED - p->next < BATCH ? TRAINED - p->next : BATCH;
    if (p->fails_at && p->next >= p->fails_at) return EIO;
    for (int i = 0; i < COLUMNS; i++) {
        p->arrays[i] = (struct ArrowArray){rows, 0, p->next, i ? 2 : 3, .buffers = p->buffers[i]};
        p->children[i] = &p->arrays[i];
    }
    p->arrays[COLUMNS] = (struct ArrowArray){TRAINED, .n_buffers = 3, .buffers = p->buffers[COLUMNS]};
    p->arrays[1].dictionary = &p->arrays[COLUMNS];
    *out = (struct ArrowArray){rows,
                               .n_buffers = 1,
                               .n_children = COLUMNS,
                               .buffers = no_validity,
                               .children = p->children,
                               .release = rows ? release_array : NULL};
    p->next += rows;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "the cable is out";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static struct ArrowArrayStream stream_of(producer *p)
{
    tgpipe_column columns[COLUMNS];
    events_table(columns, 0, TRAINED);
    for (int row = 0; row < TRAINED; row++) {
        for (int end = 0; end < 2; end++) {
            const char *name = ((const char *const *)columns[end].values)[row];
            p->offsets[end][row + 1] =
                (int32_t)(stpcpy(p->texts[end] + p->offsets[end][row], name) - p->texts[end]);
        }
        p->codes[row] = row;
    }
    for (int end = 0; end < 2; end++) {
        p->buffers[end ? COLUMNS : 0][1] = p->offsets[end];
        p->buffers[end ? COLUMNS : 0][2] = p->texts[end];
    }
    p->buffers[1][1] = p->codes;
    p->buffers[2][1] = columns[2].values;
    p->buffers[3][1] = columns[3].values;
    return (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, p};
}

/* ---- Events ---- */

static void write_events(const char *path)
{
    tgpipe_column c[COLUMNS];
    events_table(c, 0, TRAINED);
    FILE *file = fopen(path, "we");
    if (!file) abort();
    fputs("src,dst,time,amount\n", file);
    for (int i = 0; i < TRAINED; i++)
        fprintf(file, "%s,%s,%lld,%.9g\n", ((const char *const *)c[0].values)[i],
                ((const char *const *)c[1].values)[i], (long long)((const int64_t *)c[2].values)[i],
                (double)((const float *)c[3].values)[i]);
    fclose(file);
}

static tgpipe_predictor *open_run(const char *run)
{
    tgpipe_predictor *predictor = NULL;
    assert_ok(tgpipe_predictor_open(&predictor, NULL, run, OPTIONS("device=cpu", "threads=1")));
    return predictor;
}

static char *embeddings_of(tgpipe_predictor *predictor)
{
    tgpipe_answers *answers = NULL;
    assert_ok(tgpipe_embed(predictor, NULL, NULL, &answers));
    return take_csv(answers);
}

static char *train_and_embed(const tgpipe_table *events)
{
    tgpipe_result *result = NULL;
    assert_ok(tgpipe_train(NULL, events, OPTIONS(USUAL), &result));
    tgpipe_predictor *predictor = open_run(tgpipe_result_folder(result));
    char *embeddings = embeddings_of(predictor);
    tgpipe_predictor_close(predictor);
    tgpipe_result_destroy(result);
    return embeddings;
}

static void every_form_of_a_table_gives_the_same_model(void **state)
{
    (void)state;
    static producer p;
    struct ArrowArrayStream stream = stream_of(&p);
    tgpipe_column columns[COLUMNS];
    const tgpipe_table arrays = events_table(columns, 0, TRAINED),
                       others[] = {arrays, {.stream = &stream}, {.path = "data.h5"}};
    write_events("events.csv");
    assert_ok(tgpipe_import(NULL, &arrays, NULL, "data.h5", OPTIONS(AS_COLUMNS)));
    assert_fails(tgpipe_import(NULL, &arrays, NULL, "data.h5", OPTIONS(AS_COLUMNS)), TGPIPE_BAD_INPUT,
                 "`force`");
    char *expected = train_and_embed(&(tgpipe_table){.path = "events.csv"});
    for (int i = 0; i < 3; i++) {
        char *found = train_and_embed(&others[i]);
        assert_string_equal(found, expected);
        free(found);
    }
    free(expected);
}

static void a_stream_that_fails_makes_no_data_set(void **state)
{
    (void)state;
    static producer p = {.fails_at = 3 * BATCH};
    struct ArrowArrayStream stream = stream_of(&p);
    const int files = count_entries(".");
    assert_int_not_equal(tgpipe_import(NULL, &(tgpipe_table){.stream = &stream}, NULL, "cut.h5", NULL),
                         TGPIPE_OK);
    assert_non_null(strstr(tgpipe_message(), "the cable is out"));
    assert_int_equal(count_entries("."), files);
}

static void evaluation_repeats_the_runs_test(void **state)
{
    (void)state;
    tgpipe_result *run = NULL, *again = NULL;
    assert_ok(tgpipe_train(NULL, &(tgpipe_table){.path = "data.h5"}, OPTIONS(USUAL, "output=run"), &run));
    assert_ok(tgpipe_evaluate(NULL, "run", OPTIONS("device=cpu", "threads=1"), &again));
    assert_true(tgpipe_result_number(run, "test/ap") == tgpipe_result_number(again, "test/ap"));
    assert_true(tgpipe_result_number(run, "epochs/0/epoch") == 1);
    assert_true(isnan(tgpipe_result_number(run, "epochs/1/epoch")) &&
                isnan(tgpipe_result_number(run, "test")));
    tgpipe_result_destroy(run);
    tgpipe_result_destroy(again);
}

/* ---- Answers ---- */

static void texts_stay_texts(void **state)
{
    (void)state;
    const char *const sources[] = {"u1", "a \"new\", odd\none", "#2"}, *const destinations[] = {"u2", "u2",
                                                                                                "=u3"};
    const tgpipe_column columns[] = {{"destination", TGPIPE_TEXT, (const void *)destinations},
                                     {"source", TGPIPE_TEXT, (const void *)sources}};
    tgpipe_predictor *predictor = open_run("run");
    tgpipe_answers *answers = NULL;
    assert_ok(tgpipe_score(predictor, &(tgpipe_table){.columns = columns, .column_count = 2, .rows = 3}, NULL,
                           &answers));
    assert_int_equal(tgpipe_answers_rows(answers), 3);
    for (int row = 0; row < 3; row++) {
        assert_string_equal(tgpipe_answers_text(answers, row, "source"), sources[row]);
        assert_string_equal(tgpipe_answers_text(answers, row, "destination"), destinations[row]);
    }
    assert_null(tgpipe_answers_text(answers, 3, "source"));
    assert_null(tgpipe_answers_text(answers, 0, "rank"));
    tgpipe_answers_destroy(answers);
    tgpipe_predictor_close(predictor);
}

static void answers_go_out_as_arrow(void **state)
{
    (void)state;
    tgpipe_predictor *predictor = open_run("run");
    tgpipe_answers *answers = NULL;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch, end;
    assert_ok(tgpipe_top(predictor, NULL, NULL, 2, NULL, &answers));
    assert_ok(tgpipe_answers_to_arrow(answers, &stream));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    assert_int_equal(stream.get_next(&stream, &end), 0);
    assert_true(!end.release && schema.n_children == 4 && batch.length == tgpipe_answers_rows(answers));
    assert_string_equal(schema.children[3]->name, "score");
    assert_string_equal(schema.children[3]->format, "f");
    assert_memory_equal(batch.children[3]->buffers[1], tgpipe_answers_values(answers, NULL),
                        (size_t)batch.length * sizeof(float));
    assert_int_equal(((const int64_t *)batch.children[1]->buffers[1])[1], 2);
    const char *best = tgpipe_answers_text(answers, 0, "destination");
    assert_memory_equal(batch.children[2]->buffers[2], best, strlen(best));
    tgpipe_answers_destroy(answers);
    tgpipe_predictor_close(predictor);
    stream.release(&stream);
    batch.release(&batch);
    schema.release(&schema);
}

static void a_refused_call_changes_nothing(void **state)
{
    (void)state;
    tgpipe_predictor *predictor = open_run("run");
    char *before = embeddings_of(predictor);
    tgpipe_column columns[COLUMNS];
    tgpipe_table events = events_table(columns, 0, EVENTS);
    assert_fails(tgpipe_predictor_add(predictor, &events, NULL, NULL), TGPIPE_BAD_INPUT, "`late`");
    events = events_table(columns, TRAINED, EVENTS);
    events.column_count--;
    assert_int_equal(tgpipe_predictor_add(predictor, &events, NULL, NULL), TGPIPE_BAD_INPUT);
    assert_fails(tgpipe_classify(predictor, NULL, NULL, NULL), TGPIPE_BAD_INPUT, "scores links");
    assert_fails(tgpipe_top(predictor, NULL, NULL, 0, NULL, NULL), TGPIPE_BAD_INPUT, "at least 1");
    assert_fails(tgpipe_score(predictor, NULL, NULL, NULL), TGPIPE_BAD_INPUT, "`pairs` is NULL");
    char *after = embeddings_of(predictor);
    assert_string_equal(before, after);
    free(before);
    free(after);
    tgpipe_predictor_close(predictor);
}

/* It adds events, and goes back in time and on again. */
static char *embeddings_after_adding(tgpipe_predictor *predictor)
{
    tgpipe_column columns[COLUMNS];
    const tgpipe_table events = events_table(columns, TRAINED, EVENTS);
    assert_ok(tgpipe_predictor_add(predictor, &events, NULL, NULL));
    assert_ok(tgpipe_embed(predictor, NULL, OPTIONS("at=1010"), NULL));
    char *embeddings = embeddings_of(predictor);
    tgpipe_predictor_close(predictor);
    return embeddings;
}

static void a_predictor_outlasts_its_files(void **state)
{
    (void)state;
    tgpipe_column columns[COLUMNS];
    const tgpipe_table events = events_table(columns, 0, TRAINED);
    assert_ok(tgpipe_train(NULL, &events, OPTIONS(USUAL, "output=replaced", "normalize"), NULL));
    char *expected = embeddings_after_adding(open_run("replaced"));
    tgpipe_predictor *predictor = open_run("replaced");
    assert_ok(tgpipe_train(NULL, &events, OPTIONS(USUAL, "output=replaced", "resume", "epochs=4"), NULL));
    assert_ok(tgpipe_import(NULL, &events, NULL, "replaced/data.h5", OPTIONS(AS_COLUMNS, "force")));
    assert_int_equal(rename("replaced", "moved"), 0);
    char *found = embeddings_after_adding(predictor);
    assert_string_equal(found, expected);
    free(found);
    free(expected);
}

static void a_run_does_not_resume_on_another_table(void **state)
{
    (void)state;
    tgpipe_column columns[COLUMNS];
    tgpipe_table events = events_table(columns, 0, TRAINED);
    assert_ok(tgpipe_train(NULL, &events, OPTIONS(USUAL, "output=first"), NULL));
    events.rows--;
    assert_fails(tgpipe_train(NULL, &events, OPTIONS(USUAL, "output=first", "resume", "epochs=2"), NULL),
                 TGPIPE_BAD_INPUT, "the run's input was a table");
}

static int get_decimal_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    (void)stream;
    static struct ArrowSchema id = {"d:38,0", .name = "id"}, *children[] = {&id};
    *out = (struct ArrowSchema){"+s", .n_children = 1, .children = children, .release = release_schema};
    return 0;
}

static int get_decimals(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    static const int64_t words[] = {INT64_MIN + 1, 0, 5, 1, -7, -1, 0, 0};
    static const void *buffers[] = {NULL, words};
    static struct ArrowArray ids = {4, .n_buffers = 2, .buffers = buffers}, *children[] = {&ids};
    *out = (struct ArrowArray){4,
                               .n_buffers = 1,
                               .n_children = 1,
                               .buffers = buffers,
                               .children = children,
                               .release = stream->private_data ? NULL : release_array};
    stream->private_data = out;
    return 0;
}

static void wide_ids_keep_every_digit(void **state)
{
    (void)state;
    static const char *const ids[] = {"9223372036854775809", "18446744073709551621", "-7", "0"};
    struct ArrowArrayStream stream = {get_decimal_schema, get_decimals, get_last_error, release_stream, NULL};
    tgpipe_predictor *predictor = open_run("run");
    tgpipe_answers *answers = NULL;
    assert_ok(tgpipe_embed(predictor, &(tgpipe_table){.stream = &stream}, NULL, &answers));
    for (int row = 0; row < 4; row++) assert_string_equal(tgpipe_answers_text(answers, row, "id"), ids[row]);
    tgpipe_answers_destroy(answers);
    tgpipe_predictor_close(predictor);
}

static void every_option_is_described(void **state)
{
    (void)state;
    tgpipe_option option;
    for (tgpipe_option_set set = TGPIPE_IMPORT_OPTIONS; set <= TGPIPE_EMBED_OPTIONS; set++) {
        assert_true(tgpipe_option_at(set, 0, &option));
        for (int i = 0; tgpipe_option_at(set, i, &option); i++) {
            assert_true(option.name && option.help && option.type <= TGPIPE_OPTION_CHOICE);
            assert_true((option.type == TGPIPE_OPTION_CHOICE) == (option.choices != NULL));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_form_of_a_table_gives_the_same_model),
                                       cmocka_unit_test(a_stream_that_fails_makes_no_data_set),
                                       cmocka_unit_test(evaluation_repeats_the_runs_test),
                                       cmocka_unit_test(texts_stay_texts),
                                       cmocka_unit_test(answers_go_out_as_arrow),
                                       cmocka_unit_test(a_refused_call_changes_nothing),
                                       cmocka_unit_test(a_predictor_outlasts_its_files),
                                       cmocka_unit_test(a_run_does_not_resume_on_another_table),
                                       cmocka_unit_test(wide_ids_keep_every_digit),
                                       cmocka_unit_test(every_option_is_described)};
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
