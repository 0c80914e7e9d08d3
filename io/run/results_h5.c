#include "io/run/results_h5.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "io/hdf5/h5.h"
#include "io/run/legend.h"
#include "io/run/results.h"

enum { NAME_SIZE = 128 };

static void explain_array(tg_h5_file *file, const char *name)
{
    const tg_meaning meaning = tg_meaning_of(name);
    if (meaning.description) tg_h5_set_text(file, name, "description", meaning.description);
    tg_h5_set_text(file, name, "units", meaning.units ? meaning.units : "1");
}

/* An attribute can't have attributes, so its meaning goes to /legend, under its path with dots. */
static void explain_in_legend(tg_h5_file *file, const char *path)
{
    const tg_meaning meaning = tg_meaning_of(path);
    if (!meaning.description) return;
    char name[NAME_SIZE], text[2 * NAME_SIZE];
    snprintf(name, sizeof name, "%s", path);
    for (char *slash = name; (slash = strchr(slash, '/'));) *slash = '.';
    if (meaning.units) snprintf(text, sizeof text, "%s [%s]", meaning.description, meaning.units);
    tg_h5_set_text(file, "legend", name, meaning.units ? text : meaning.description);
}

static void put_array(tg_h5_file *file, const char *name, bool integer, int64_t count, const tg_stamp *values)
{
    if (!values && !file->status) file->status = tg_fail(TG_FAILED, "not enough memory for the results");
    if (file->status) return;
    tg_h5_put(file, name, integer ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE, count, 0, values);
    explain_array(file, name);
}

/* item[outer][inner], as far as those are given. */
static const json_t *field_of(const json_t *item, const char *outer, const char *inner)
{
    if (outer) item = json_object_get(item, outer);
    return inner ? json_object_get(item, inner) : item;
}

/* Writes that field of each item of `list`, unless it has been written. An item that lacks it gets NaN. */
static void put_column(tg_h5_file *file, const char *name, const json_t *list, const char *outer,
                       const char *inner)
{
    if (tg_h5_has(file, name)) return;
    tg_arena arena = {0};
    const size_t count = json_array_size(list);
    tg_stamp *values = tg_arena_take(&arena, (int64_t)count, sizeof *values);
    bool integer = true;
    for (size_t i = 0; i < count; i++)
        integer &= json_is_integer(field_of(json_array_get(list, i), outer, inner));
    for (size_t i = 0; values && i < count; i++) {
        const json_t *value = field_of(json_array_get(list, i), outer, inner);
        values[i] = integer ? (tg_stamp){.integer = json_integer_value(value)}
                            : (tg_stamp){.real = json_is_number(value) ? json_number_value(value) : NAN};
    }
    put_array(file, name, integer, (int64_t)count, values);
    tg_arena_release(&arena);
}

/* A list of like objects becomes a group with one array for each number of its `sample`. */
static void put_table(tg_h5_file *file, const char *group, const json_t *list, json_t *sample)
{
    char name[NAME_SIZE];
    const char *outer = NULL, *inner = NULL;
    json_t *field = NULL, *part = NULL;
    json_object_foreach (sample, outer, field) {
        snprintf(name, sizeof name, "%.40s/%.40s", group, outer);
        if (json_is_number(field)) put_column(file, name, list, outer, NULL);
        json_object_foreach (field, inner, part) {
            snprintf(name, sizeof name, "%.40s/%.40s/%.40s", group, outer, inner);
            put_column(file, name, list, outer, inner);
        }
    }
}

/* A run that was resumed with other flags has metrics that only its later epochs have. */
static void put_list(tg_h5_file *file, const char *name, const json_t *list)
{
    json_t *sample = json_object(), *item = NULL, *field = NULL;
    const char *key = NULL;
    size_t i = 0;
    json_array_foreach (list, i, item)
        json_object_foreach (item, key, field)
            if (!json_is_null(field)) json_object_set(sample, key, field);
    put_table(file, name, list, sample);
    if (json_is_number(json_array_get(list, 0))) put_column(file, name, list, NULL, NULL);
    json_decref(sample);
}

/* An object becomes a group with attributes. `group` is empty for the root. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the summary nests
static void put_object(tg_h5_file *file, const char *group, json_t *object)
{
    char name[NAME_SIZE];
    const char *key = NULL;
    json_t *value = NULL;
    tg_h5_set_all(file, *group ? group : "/", object);
    json_object_foreach (object, key, value) {
        snprintf(name, sizeof name, "%.80s%s%.40s", group, *group ? "/" : "", key);
        if (json_is_object(value)) put_object(file, name, value);
        if (json_is_array(value)) put_list(file, name, value);
        if (!json_is_null(value)) explain_in_legend(file, name);
    }
}

static void put_curve(tg_h5_file *file, const tg_series *series)
{
    char name[NAME_SIZE];
    tg_arena arena = {0};
    tg_stamp *values = tg_arena_take(&arena, series->count, sizeof *values);
    for (int64_t i = 0; values && i < series->count; i++) values[i].integer = series->points[i].at;
    snprintf(name, sizeof name, "curves/%s/step", series->tag);
    put_array(file, name, true, series->count, values);
    for (int64_t i = 0; values && i < series->count; i++) values[i].real = series->points[i].value;
    snprintf(name, sizeof name, "curves/%s/value", series->tag);
    put_array(file, name, false, series->count, values);
    tg_arena_release(&arena);
}

tg_status tg_results_h5_write(const char *path, json_t *summary, const tg_tensorboard *tensorboard)
{
    tg_h5_file file;
    if (tg_h5_create(&file, path, TG_RESULTS_FORMAT, NULL)) return tg_h5_close(&file, TG_OK);
    json_t *rest = json_copy(summary);
    json_object_del(rest, "format");
    json_object_del(rest, "format_version");
    put_object(&file, "", rest);
    json_decref(rest);
    for (int i = 0; i < tensorboard->count; i++)
        if (tg_tag_counts_steps(tensorboard->series[i].tag)) put_curve(&file, &tensorboard->series[i]);
    if (tg_h5_has(&file, "curves")) explain_in_legend(&file, "curves");
    return tg_h5_close(&file, TG_OK);
}
