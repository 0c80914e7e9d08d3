#include "api/reconcile.h"

#include "api/init.h"
#include "api/protocol.h"
#include "api/resolve.h"
#include "api/settings.h"
#include "base/names.h"
#include "io/run/json.h"
#include "io/run/record.h"

static int64_t integer_at(const json_t *recorded, const char *key)
{
    return json_integer_value(json_object_get(recorded, key));
}

/* For a run of format version 1. The record has all that the command's protocol chose then. A rate that is
 * given is still scaled by that. */
static tg_status inherit_all(tg_options *o, json_t *recorded, const tg_comm *comm)
{
    if (o->optimizing.rate > 0) o->optimizing.rate *= tg_protocol_rate_factor(o, comm->size);
    tg_protocol_keep_rate(o, tg_number_at(recorded, "lr"), comm);
    tg_option_list list;
    tg_options_flatten(&list, tg_train_table.options, tg_train_table.count);
    tg_status status = TG_OK;
    for (const tg_option *option = list.options; !status && option < list.options + list.count; option++)
        if (option->role == TG_DEFINING && !(o->batch_per_rank && !strcmp(option->name, "batch-size")))
            status = tg_record_fill(recorded, option, o);
    o->protocol = TG_PROTOCOL_PLAIN;
    return status;
}

static void keep_batch(tg_options *o, const json_t *recorded, const tg_comm *comm)
{
    if (!o->batch_per_rank) return;
    o->batch_size = integer_at(recorded, "batch_size");
    if (o->batch_size != o->batch_per_rank * comm->size)
        tg_comm_note(comm, "note: {batch-per-rank} does not apply: the run keeps its steps of %lld events",
                     (long long)o->batch_size);
    o->batch_per_rank = 0;
}

/* Before the defaults, some of which follow the batch. */
static tg_status inherit(tg_options *o, const tg_recovery *from, const tg_comm *comm)
{
    json_t *recorded = from->header.settings;
    o->training_events = from->header.data.train_end;
    const tg_status status = from->header.first_version == 1 ? inherit_all(o, recorded, comm)
                             : o->init                       ? tg_init_inherit(o, recorded)
                                                             : TG_OK;
    if (o->protocol == TG_PROTOCOL_MSPIPE) { /* which chooses these by the number of ranks */
        if (!o->chunks) o->chunks = integer_at(recorded, "chunks");
        if (!o->eval_batch_size) o->eval_batch_size = integer_at(recorded, "eval_batch_size");
    }
    if (o->protocol < 0 && !o->batch_size) keep_batch(o, recorded, comm);
    return status ? tg_fail(status, "%s: %s", from->path, tg_message()) : TG_OK;
}

/* After them: what the run chose by measuring, or by its number of ranks. */
static void keep_choices(tg_options *o, const json_t *recorded, tg_short_text *staleness, const tg_comm *comm)
{
    o->init = NULL;
    if (tg_names_equal(o->staleness, "auto")) {
        snprintf(staleness->text, sizeof staleness->text, "%lld",
                 (long long)integer_at(recorded, "staleness"));
        o->staleness = staleness->text;
        o->max_staleness = -1;
    }
    tg_protocol_keep_rate(o, tg_number_at(recorded, "lr"), comm);
    keep_batch(o, recorded, comm);
    if (o->time_slices == TG_AUTO) o->time_slices = integer_at(recorded, "time_slices");
}

static tg_status compare(const tg_options *options, const tg_recovery *from)
{
    json_t *now = tg_record_settings(&tg_record_table, options), *ours = tg_settings_canonical(now);
    json_t *theirs = ours ? tg_settings_canonical(from->header.settings) : NULL;
    tg_status status = theirs ? TG_OK : tg_fail(TG_BAD_INPUT, "%s: %s", from->path, tg_message());
    tg_option_list list;
    tg_options_flatten(&list, tg_train_table.options, tg_train_table.count);
    for (const tg_option *option = list.options; !status && option < list.options + list.count; option++) {
        const tg_short_text key = tg_record_key(option);
        const json_t *is = json_object_get(ours, key.text), *was = json_object_get(theirs, key.text);
        if (option->role != TG_DEFINING || json_equal(is, was)) continue;
        status = tg_fail(TG_BAD_INPUT,
                         "{resume}: %s is of a run with %s, and this command has %s; repeat the run's flags, "
                         "which `tgpipe inspect` shows, or start another with {output}",
                         from->path, tg_record_describe(option->name, was).text,
                         tg_record_describe(option->name, is).text);
    }
    json_decref(now);
    json_decref(ours);
    json_decref(theirs);
    return status;
}

tg_status tg_options_reconcile(tg_options *options, const tg_recovery *from, bool quietly,
                               tg_short_text *room, const tg_comm *comm)
{
    const bool of_first_release = from->path && from->header.first_version == 1;
    tg_status status = from->path ? inherit(options, from, comm) : TG_OK;
    if (of_first_release && !quietly)
        tg_comm_note(comm, "note: release 0.1 began this run, which keeps its settings and its mathematics");
    if (!status) status = tg_options_resolve(options, comm->size, quietly || of_first_release ? NULL : comm);
    if (status || !from->path) return status;
    keep_choices(options, from->header.settings, room, comm);
    return compare(options, from);
}
