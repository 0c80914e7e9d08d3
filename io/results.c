/* The results are put together once, as JSON, and results.h5 is made of that. */
#include "io/results.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "io/h5.h"

const char *const tg_stage_names[] = {"sample",       "fetch_features", "fetch_memory", "train",
                                      "write_memory", "wait_memory",    "wait",         NULL};

/* What any pass of training has. */
static json_t *pass_json(const tg_epoch_result *e)
{
    json_t *seconds = json_object(), *bytes = json_object();
    int64_t total = 0;
    for (int stage = 0; stage < TG_STAGES; stage++) {
        json_object_set_new(seconds, tg_stage_names[stage], json_real(e->stage_seconds[stage]));
        if (stage < TG_STAGE_WAIT_MEMORY)
            json_object_set_new(bytes, tg_stage_names[stage], json_integer(e->stage_bytes[stage]));
        total += e->stage_bytes[stage];
    }
    const double edge = e->hit_rate[TG_EDGE_FEATURES], node = e->hit_rate[TG_NODE_FEATURES];
    return json_pack("{sI sf sf sI so sI so sf so so}", "epoch", (json_int_t)e->epoch, "loss", e->loss,
                     "train_seconds", e->train_seconds, "steps", (json_int_t)e->steps, "stage_seconds",
                     seconds, "bytes_exchanged", (json_int_t)total, "stage_bytes", bytes, "stale_share",
                     e->stale_share, "edge_hit_rate", edge < 0 ? json_null() : json_real(edge),
                     "node_hit_rate", node < 0 ? json_null() : json_real(node));
}

static json_t *epoch_json(const tg_epoch_result *e)
{
    json_t *epoch = pass_json(e);
    json_object_set_new(epoch, "val", tg_metrics_json(&e->val));
    return epoch;
}

static json_t *pipeline_json(const tg_results *r)
{
    const tg_staleness_report *choice = &r->choice;
    json_t *all = json_pack("{so ss}", "partition", tg_json_text(r->partition), "cache", r->cache);
    if (!*choice->reason) return all;
    json_object_set_new(all, "auto", json_boolean(choice->automatic));
    json_object_set_new(all, "k_max", json_integer(choice->limit));
    json_object_set_new(all, "reason", json_string(choice->reason));
    for (int stage = 0;
         choice->measured_seconds[TG_STAGE_TRAIN] > 0 && stage < TG_COUNT(choice->measured_seconds);
         stage++) {
        char key[64];
        snprintf(key, sizeof key, "measured_%s_seconds", tg_stage_names[stage]);
        json_object_set_new(all, key, json_real(choice->measured_seconds[stage]));
    }
    return all;
}

static json_t *versions_json(void)
{
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);
    return json_pack("{ss so ss}", "tgpipe", TG_VERSION, "hdf5",
                     json_sprintf("%u.%u.%u", major, minor, release), "compiler", __VERSION__);
}

static json_t *summary_json(const tg_results *r)
{
    json_t *all = json_pack("{ss si ss}", "format", TG_RESULTS_FORMAT, "format_version", TG_FORMAT_VERSION,
                            "state", r->state);
    json_t *epochs = json_array(), *peaks = json_array();
    for (int64_t i = 0; i < r->epoch_count; i++) json_array_append_new(epochs, epoch_json(&r->epochs[i]));
    for (int rank = 0; rank < r->ranks; rank++)
        json_array_append_new(peaks, json_integer(r->peak_rss_bytes[rank]));
    if (r->error) json_object_set_new(all, "error", tg_json_text(r->error));
    json_object_set_new(all, "best_epoch", r->best_epoch ? json_integer(r->best_epoch) : json_null());
    if (r->val.events) json_object_set_new(all, "val", tg_metrics_json(&r->val));
    json_object_set_new(all, "test", tg_metrics_json(&r->test));
    json_object_set_new(all, "epochs", epochs);
    if (r->latest.epoch > r->epoch_count) json_object_set_new(all, "unfinished_epoch", pass_json(&r->latest));
    json_object_set_new(all, "steps", json_integer(r->steps));
    json_object_set_new(all, "staleness", json_integer(r->staleness));
    json_object_set_new(all, "pipeline", pipeline_json(r));
    json_object_set_new(all, "ranks", json_integer(r->ranks));
    json_object_set_new(all, "device", json_string(r->device));
    json_object_set_new(all, "hardware", tg_json_text(r->hardware));
    json_object_set_new(all, "setup_seconds", json_real(r->setup_seconds));
    json_object_set_new(all, "peak_rss_bytes", peaks);
    json_object_set(all, "settings", r->settings);
    json_object_set_new(all, "data", tg_data_identity_json(&r->data));
    json_object_set_new(all, "versions", versions_json());
    return all;
}

/* Writes one number of each item of `list`, which is item[outer][inner] as far as those are given. */
static void put_column(tg_h5_file *file, const char *name, const json_t *list, const char *outer,
                       const char *inner)
{
    tg_arena arena = {0};
    const int64_t count = (int64_t)json_array_size(list);
    tg_stamp *values = tg_arena_take(&arena, count, sizeof *values);
    bool integer = false;
    for (int64_t i = 0; values && i < count; i++) {
        const json_t *value = json_array_get(list, (size_t)i);
        if (outer) value = json_object_get(value, outer);
        if (inner) value = json_object_get(value, inner);
        integer = json_is_integer(value);
        values[i] = integer ? (tg_stamp){.integer = json_integer_value(value)}
                            : (tg_stamp){.real = json_real_value(value)};
    }
    if (!file->status) file->status = tg_arena_status(&arena, "the results");
    if (!file->status)
        tg_h5_put(file, name, integer ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE, count, 0, values);
    if (strstr(name, "seconds")) tg_h5_set_text(file, name, "units", "s");
    if (strstr(name, "bytes")) tg_h5_set_text(file, name, "units", "bytes");
    tg_arena_release(&arena);
}

/* A list of like objects becomes a group with one array for each of their numbers. */
static void put_table(tg_h5_file *file, const char *group, const json_t *list)
{
    char name[128];
    const char *outer = NULL, *inner = NULL;
    json_t *field = NULL, *part = NULL;
    json_object_foreach (json_array_get(list, 0), outer, field) {
        snprintf(name, sizeof name, "%s/%s", group, outer);
        if (json_is_number(field)) put_column(file, name, list, outer, NULL);
        json_object_foreach (field, inner, part) {
            snprintf(name, sizeof name, "%s/%s/%s", group, outer, inner);
            put_column(file, name, list, outer, inner);
        }
    }
}

/* An object becomes a group with attributes, and so does each object in it. */
static void put_object(tg_h5_file *file, const char *group, json_t *object)
{
    char name[128];
    const char *key = NULL;
    json_t *value = NULL;
    tg_h5_set_all(file, group, object);
    json_object_foreach (object, key, value) {
        snprintf(name, sizeof name, "%s/%s", group, key);
        if (json_is_object(value)) tg_h5_set_all(file, name, value);
    }
}

static tg_status write_arrays(json_t *summary, const char *path)
{
    tg_h5_file file;
    if (tg_h5_create(&file, path, TG_RESULTS_FORMAT, NULL)) return tg_h5_close(&file, TG_OK);
    json_object_del(summary, "format");
    json_object_del(summary, "format_version");
    tg_h5_set_all(&file, "/", summary);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (summary, key, value) {
        if (json_is_object(value)) put_object(&file, key, value);
        if (json_is_object(json_array_get(value, 0))) put_table(&file, key, value);
        if (json_is_number(json_array_get(value, 0))) put_column(&file, key, value, NULL, NULL);
    }
    return tg_h5_close(&file, TG_OK);
}

tg_status tg_results_write(const tg_results *results, const char *folder)
{
    tg_path text_path, arrays_path;
    tg_status status = tg_path_format(&text_path, "%s/summary.json", folder);
    if (!status) status = tg_path_format(&arrays_path, "%s/results.h5", folder);
    if (status) return status;

    json_t *summary = summary_json(results);
    char *text = json_dumps(summary, JSON_INDENT(1) | JSON_REAL_PRECISION(17));
    if (text) {
        const size_t length = strlen(text);
        text[length] = '\n';
        status = write_arrays(summary, arrays_path.text);
        if (!status) status = tg_file_write(text_path.text, text, length + 1);
    } else {
        status = tg_fail(TG_FAILED, "out of memory");
    }
    free(text);
    json_decref(summary);
    return status;
}

tg_status tg_scores_write(const char *path, const float *logits, int64_t events, tg_event first)
{
    static const char *const names[] = {"/test/positive", "/test/negative"};
    tg_arena arena = {0};
    float *column = tg_arena_take(&arena, events, sizeof *column);
    if (!column) return tg_arena_status(&arena, "the scores");
    tg_h5_file file;
    tg_h5_create(&file, path, TG_SCORES_FORMAT, NULL);
    for (int k = 0; k < TG_COUNT(names); k++) {
        for (int64_t i = 0; i < events; i++) column[i] = logits[2 * i + k];
        tg_h5_put(&file, names[k], H5T_NATIVE_FLOAT, events, k, column);
    }
    tg_h5_set_integer(&file, "/test", "first_event", first);
    tg_arena_release(&arena);
    return tg_h5_close(&file, TG_OK);
}
