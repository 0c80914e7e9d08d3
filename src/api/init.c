#include "api/init.h"

#include "api/settings.h"
#include "io/hdf5/identity.h"
#include "io/run/checkpoint.h"
#include "io/run/json.h"
#include "io/run/record.h"

/* What decides the meaning of a weight, or which nodes it has met, and shows in no weight's shape. */
static const char *const inherited[] = {"model",      "heads",           "fanout",        "sampling",
                                        "window",     "directed",        "mailbox",       "activation",
                                        "norm",       "aggregator",      "residual",      "time-unit",
                                        "time-scale", "feature-scaling", "drop-features", "holdout-nodes",
                                        "eval-seed",  "outcome-delay",   "directions"};

/* A stream can't hold nodes out, so that stays the command's choice. */
static bool is_taken_over(const tg_option *option)
{
    for (int i = 0; option->name && i < TG_COUNT(inherited); i++)
        if (!strcmp(option->name, inherited[i])) return strcmp(option->name, "holdout-nodes") != 0;
    return false;
}

tg_status tg_init_inherit(tg_options *options, json_t *recorded)
{
    const char *model = tg_text_at(recorded, "model");
    if (options->protocol >= 0 || (options->model >= 0 && strcmp(model, tg_model_names[options->model]) != 0))
        return TG_OK;
    tg_option_list list;
    tg_options_flatten(&list, tg_train_table.options, tg_train_table.count);
    json_t *canonical = tg_settings_canonical(recorded);
    tg_status status = canonical ? TG_OK : TG_BAD_INPUT;
    for (const tg_option *option = list.options; !status && option < list.options + list.count; option++)
        if (is_taken_over(option) && !json_is_null(json_object_get(canonical, tg_record_key(option).text)))
            status = tg_record_fill(recorded, option, options);
    json_decref(canonical);
    return status;
}

tg_status tg_init_read(tg_options *options, tg_checkpoint_header *header, const tg_comm *comm)
{
    if (!options->init || tg_checkpoint_read_header(header, options->init, comm)) return TG_OK;
    const tg_status status = tg_init_inherit(options, header->settings);
    return tg_comm_agree(comm,
                         status ? tg_fail(status, "{init}: %s: %s", options->init, tg_message()) : TG_OK);
}

tg_status tg_init_adopt(tg_options *options, tg_checkpoint_header *header, const tg_comm *comm)
{
    if (!options->init) return TG_OK;
    bool damaged = false;
    const tg_status verified = tg_checkpoint_verify(options->init, comm, &damaged);
    if (damaged || verified == TG_FAILED) return tg_fail(verified, "{init}: %s", tg_message());
    return tg_init_read(options, header, comm);
}

/* Whether an option may differ from that in `theirs`. A network that has only learnt links has met no label.
 */
static bool is_harmless(const tg_instance *in, const char *name, const json_t *is, const json_t *was,
                        const json_t *theirs)
{
    if (!strcmp(name, "eval-seed")) return in->data.settings.held_out_share == 0;
    if (!strcmp(name, "outcome-delay"))
        return !tg_has(&in->settings.model, TG_HAS_FULL_HISTORY) &&
               !strcmp(tg_text_at(theirs, "task"), tg_task_names[TG_TASK_LINK]);
    return !strcmp(name, "directions") && (json_is_null(is) || json_is_null(was));
}

static void compare_settings(const tg_trainer *t, const json_t *record, const json_t *recorded)
{
    const tg_data *data = &t->instance.data;
    json_t *ours = tg_settings_canonical(record), *theirs = tg_settings_canonical(recorded);
    for (int i = 0; ours && theirs && i < TG_COUNT(inherited); i++) {
        const tg_short_text key = tg_record_key(&(tg_option){.name = inherited[i]});
        const json_t *is = json_object_get(ours, key.text), *was = json_object_get(theirs, key.text);
        if (json_equal(is, was) || is_harmless(&t->instance, inherited[i], is, was, theirs)) continue;
        tg_comm_note(data->comm, "warning: {init}: %s was trained with %s, and this run has %s",
                     t->settings.init, tg_record_describe(inherited[i], was).text,
                     tg_record_describe(inherited[i], is).text);
    }
    json_decref(ours);
    json_decref(theirs);
}

/* Labels and features may differ. A fingerprint of more events than the file has can't be checked, so there
 * `*sure` is false, and the time of the first event decides. */
static bool begins_alike(const tg_comm *comm, tg_data_identity theirs, tg_dataset *dataset, bool *sure)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    *sure = theirs.events <= shape->events;
    theirs.contents = (tg_contents){0};
    return *sure ? !tg_identity_check(&theirs, dataset, comm) : theirs.clock.origin == shape->clock.origin;
}

/* All that follows a stream's first share is its test. */
static void compare_splits(const tg_trainer *t, const tg_checkpoint_header *header)
{
    const tg_data *data = &t->instance.data;
    const tg_split *split = &data->split;
    const bool saw_all =
        header->epoch > 1 || json_integer_value(json_object_get(header->settings, "time_slices")) > 1;
    const tg_event trained = tg_max(header->position, saw_all ? header->data.train_end : 0);
    tg_dataset *dataset = NULL;
    if (trained <= split->train_end || tg_dataset_open(&dataset, data->settings.path, data->comm)) return;
    const tg_event end = tg_min(trained, tg_dataset_shape_of(dataset)->events);
    bool sure = false;
    if (end > split->train_end && begins_alike(data->comm, header->data, dataset, &sure))
        tg_comm_note(
            data->comm,
            "warning: {init}: %s%s has trained on %s of this run's validation events and %s of its test "
            "events, so their figures will be too good",
            sure ? "" : "if its longer data set began with this one, ", t->settings.init,
            tg_count_text(tg_min(end, split->val_end) - split->train_end).text,
            tg_count_text(tg_max(0, end - split->val_end)).text);
    tg_dataset_close(dataset);
}

tg_status tg_init_check(const tg_trainer *t, const json_t *record)
{
    const tg_comm *comm = t->instance.data.comm;
    const char *path = t->settings.init;
    if (!path) return TG_OK;
    if (!tg_comm_sum(comm, t->took_weights)) {
        tg_comm_note(comm, "note: {init} does not apply: {model} %s has no encoder, and %s has no classifier",
                     tg_model_names[t->settings.common.model.kind], path);
        return TG_OK;
    }
    const tg_status status = tg_scaling_check_types(&t->instance.data.scaling, path, comm);
    if (status) return status;
    tg_checkpoint_header header = {0};
    if (!tg_checkpoint_read_header(&header, path, comm)) { /* else it has only weights */
        compare_settings(t, record, header.settings);
        compare_splits(t, &header);
    }
    tg_checkpoint_header_release(&header);
    return TG_OK;
}
