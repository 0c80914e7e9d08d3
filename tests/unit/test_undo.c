/* Undoing an append restores whatever texts and attributes it replaced. */
#include <unistd.h>

#include "io/hdf5/dataset_history.h"
#include "io/hdf5/dataset_writer.h"
#include "io/hdf5/h5_texts.h"
#include "unit.h"

/* Writes event number `event`, as an import if it is the first. */
static void add_event(const char *path, tg_event event, const char *note, int count, const char *const *words)
{
    const tg_dataset_shape before = {event, .nodes = 1, .clock.integer = true},
                           after = {event + 1, .nodes = 1, .clock.integer = true};
    const tg_event_columns columns = {&(tg_node){0}, &(tg_node){0}, .stamps = &(tg_stamp){.integer = event}};
    tg_dataset_writer *writer = NULL;
    assert_ok(event ? tg_dataset_extend(&writer, path, &before, &after)
                    : tg_dataset_create(&writer, path, &after));
    tg_dataset_write_events(writer, event, 1, &columns);
    if (note) tg_dataset_set_text(writer, "/import", "note", note);
    if (count) tg_dataset_put_texts(writer, "/import/words", count, words);
    assert_ok(tg_dataset_finish(writer, TG_OK));
}

static void assert_undone(const char *path, int appends, const char *note, int count,
                          const char *const *words)
{
    tg_dataset_shape before, after;
    assert_ok(tg_dataset_undo(path, appends, 0, &before, &after));
    assert_int_equal(after.events, before.events - appends);
    tg_h5_file file;
    tg_arena arena = {0};
    tg_texts found;
    char text[16] = "";
    assert_ok(tg_h5_open(&file, path, NULL));
    assert_int_equal(tg_h5_get_text(&file, "/import", "note", text, sizeof text), note != NULL);
    assert_string_equal(text, note ? note : "");
    assert_ok(tg_h5_read_texts(&file, "/import/words", &arena, &found));
    assert_int_equal(found.count, count);
    for (int i = 0; i < count; i++) assert_string_equal(found.texts[i], words[i]);
    assert_ok(tg_h5_close(&file, TG_OK));
    tg_arena_release(&arena);
}

static void what_was_replaced_comes_back(void **state)
{
    (void)state;
    static const char *const growing[] = {"a", "b", "c"}, *const other[] = {"z"};
    tg_path path;
    assert_ok(tg_path_format(&path, "undo-%ld.h5", (long)getpid()));
    add_event(path.text, 0, NULL, 0, NULL);
    add_event(path.text, 1, "first", 2, growing);
    add_event(path.text, 2, "second", 3, growing);
    add_event(path.text, 3, NULL, 1, other);
    add_event(path.text, 4, "third", 3, growing);
    assert_undone(path.text, 1, "second", 1, other);
    assert_undone(path.text, 2, "first", 2, growing);
    assert_undone(path.text, 1, NULL, 0, NULL);
    unlink(path.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_was_replaced_comes_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
