#include "api/predictor.h"

#include <stdlib.h>

#include "api/import.h"
#include "api/option_sets.h"
#include "data/late_labels.h"
#include "io/hdf5/identity.h"
#include "io/run/record.h"
#include "predict/saving.h"

typedef struct {
    tg_trained_options trained;
    const char *until;
    bool lazy;
    int index;
} open_options;

#define FIELD(name) .offset = offsetof(open_options, name)

static const tg_option options[] = {
    {.type = TG_OPTION_GROUP, FIELD(trained), .group = &tg_trained_table},
    {"until", "TIME", TG_OPTION_TEXT, FIELD(until),
     .help = "leave out the data set's events after this time"},
    {"lazy", NULL, TG_OPTION_SWITCH, FIELD(lazy),
     .help = "load the events and the model only once a query has been read"},
    {.type = TG_OPTION_GROUP, FIELD(index), .group = &tg_index_table},
    {.type = TG_OPTION_GROUP, FIELD(trained), .group = &tg_trained_running_table},
};
const tg_option_group tg_open_call_table = {NULL, options, TG_COUNT(options)};

/* ---- Opening ---- */

/* In a stream of format version 1, the increments bear on an answer only if they let events go. */
static tg_status recall_increments(tgpipe_predictor *p, tg_predictor_source *source)
{
    const tg_checkpoint_header *header = &p->run.header;
    if (tg_record_apply(header->settings, &tg_increment_table, &p->increments))
        return tg_fail(TG_BAD_INPUT, "%s: its settings: %s", p->run.path.text, tg_message());
    const bool streamed = json_object_get(header->settings, "tune_epochs");
    if (p->increments.retain > 0 || (streamed && header->first_version > 1))
        source->increments = &p->increments;
    return TG_OK;
}

/* Before any table is read. */
static tg_status hide_columns(tgpipe_predictor *p)
{
    tg_dataset *dataset = p->core.instance.data.dataset;
    tg_identity_hide_columns(&p->run.header.data, dataset);
    return tg_comm_agree(&p->comm, p->comm.rank ? TG_OK : tg_ids_update(&p->core.ids, dataset));
}

static tg_status open_run(tgpipe_predictor *p, const char *place, const open_options *o)
{
    tg_status status = tg_trained_run_find(&p->run, place, &o->trained, true, &p->comm);
    if (status) return status;
    /* Nothing is evaluated or trained, so the run's negatives need no room, and appended events need none
     * stored. */
    tg_options *recorded = &p->run.options;
    recorded->negatives = recorded->select = -1;
    recorded->train_negatives = tg_min(recorded->train_negatives, 1);
    recorded->hard_negatives = -1;
    tg_settings settings;
    tg_predictor_source source = {p->run.path.text, &p->run.header, NULL, o->until};
    status = tg_trained_run_settings(&p->run, &settings, &p->comm);
    const bool is_folder = strcmp(place, p->run.path.text) != 0;
    settings.store.index = (tg_index_settings){is_folder ? p->run.folder.text : NULL, o->index, o->lazy};
    if (!status) status = recall_increments(p, &source);
    if (!status) status = tg_predictor_open(&p->core, &settings, source, &p->comm);
    if (!status) status = hide_columns(p);
    return status || o->lazy ? status : tg_predictor_prepare(&p->core, TG_TO_SCORE);
}

static void destroy(tgpipe_predictor *p)
{
    tg_predictor_destroy(&p->core);
    tg_trained_run_release(&p->run);
    tgpipe_result_destroy(p->stand_in);
    tg_arena_release(&p->arena);
    free(p);
}

tgpipe_status tgpipe_predictor_open(tgpipe_predictor **predictor, const tgpipe_context *context,
                                    const char *run, const char *const *given)
{
    if (!predictor) return tg_require((const void *)predictor, "predictor");
    tg_scope scope;
    tg_scope_begin(&scope, context);
    tg_status status = tg_scope_allocate(&scope, (void *)predictor, sizeof **predictor);
    if (status) return tg_scope_end(&scope, status);
    tgpipe_predictor *p = *predictor;
    open_options o = {0};
    status = tg_scope_parse(&scope, &tg_open_call_table, given, &o, &p->arena);
    p->context = context;
    p->comm = scope.comm;
    p->comm.timeout = o.trained.running.timeout;
    status = tg_call_status(status ? status : open_run(p, run, &o));
    if (status) {
        destroy(p);
        *predictor = NULL;
    }
    return tg_scope_end(&scope, status);
}

tg_status tg_predictor_call_begin(tg_scope *scope, const tgpipe_predictor *predictor)
{
    if (!predictor) return tg_require(predictor, "predictor");
    tg_scope_begin(scope, predictor->context);
    scope->comm = predictor->comm;
    tg_comm_agree_patiently(&scope->comm, TG_OK); /* the ranks may come at any times */
    return TG_OK;
}

void tgpipe_predictor_close(tgpipe_predictor *predictor)
{
    tg_scope scope;
    if (!predictor || tg_predictor_call_begin(&scope, predictor)) return;
    destroy(predictor);
    tg_scope_end(&scope, TG_OK);
}

const char *tgpipe_predictor_task(const tgpipe_predictor *predictor)
{
    return predictor ? tg_task_names[predictor->run.options.task] : NULL;
}

const char *tgpipe_predictor_type(const tgpipe_predictor *predictor, const char *column)
{
    static const char *const names[] = {"source", "destination", "time", "type"};
    for (int role = 0; predictor && column && !predictor->comm.rank && role < TG_COUNT(names); role++)
        if (!strcmp(column, names[role])) return tg_ids_type(&predictor->core.ids, role);
    return NULL;
}

/* ---- Saving ---- */

static const tg_option saving[] = {
    {"force", NULL, TG_OPTION_SWITCH, .help = "replace a predictor that was saved there"}};
static const tg_option_group saving_table = {NULL, saving, TG_COUNT(saving)};

tgpipe_status tgpipe_predictor_save(tgpipe_predictor *p, const char *folder, const char *const *given)
{
    tg_scope scope;
    tg_status status = tg_predictor_call_begin(&scope, p);
    if (status) return status;
    bool force = false;
    status = tg_require(folder, "folder");
    if (!status) status = tg_scope_parse(&scope, &saving_table, given, &force, &scope.arena);
    return tg_scope_end(&scope, status ? status : tg_predictor_save(&p->core, folder, force));
}

/* ---- Adding events ---- */

static tg_status read_rows(const tg_predictor *core, const tgpipe_table *events, const tgpipe_table *nodes,
                           tg_import_settings *settings, tg_new_rows *rows)
{
    const tg_open_dataset dataset = tg_ids_open_dataset(&core->ids);
    tg_import_tables tables = {0};
    tg_status status = tg_import_tables_open(&tables, events, nodes, settings);
    if (!status) status = tg_import_rows(settings, &dataset, rows);
    tg_import_tables_close(&tables);
    return status;
}

tgpipe_status tgpipe_predictor_add(tgpipe_predictor *p, const tgpipe_table *events, const tgpipe_table *nodes,
                                   const char *const *given)
{
    tg_scope scope;
    tg_status status = tg_predictor_call_begin(&scope, p);
    if (status) return status;
    tg_import_settings settings = {0};
    tg_new_rows rows = {0};
    status = tg_scope_parse(&scope, &tg_append_table, given, &settings, &scope.arena);
    if (!status)
        status = tg_comm_agree_patiently(
            &p->comm, p->comm.rank ? TG_OK : read_rows(&p->core, events, nodes, &settings, &rows));
    if (!status) status = tg_predictor_add(&p->core, &rows);
    if (!status) p->latest_added = p->core.instance.data.shape->events - rows.count;
    tg_new_rows_destroy(&rows);
    return tg_scope_end(&scope, status);
}

/* ---- Late labels ---- */

static tg_status read_changes(const tg_predictor *core, const tgpipe_table *labels,
                              tg_import_settings *settings, tg_late_values *changes)
{
    tg_user_table table = {0};
    tg_status status = tg_labels_table_open(&table, labels, settings);
    if (!status) status = tg_late_labels_read(settings, &core->ids, core->instance.data.dataset, changes);
    tg_user_table_close(&table);
    return status;
}

tgpipe_status tgpipe_predictor_label(tgpipe_predictor *p, const tgpipe_table *labels,
                                     const char *const *given)
{
    tg_scope scope;
    tg_status status = tg_predictor_call_begin(&scope, p);
    if (status) return status;
    tg_import_settings settings = {0};
    tg_late_values changes = {0};
    status = tg_scope_parse(&scope, &tg_label_table, given, &settings, &scope.arena);
    if (!status)
        status = tg_comm_agree_patiently(
            &p->comm, p->comm.rank ? TG_OK : read_changes(&p->core, labels, &settings, &changes));
    if (!status) status = tg_predictor_label(&p->core, &changes);
    if (!status && !p->comm.rank) tg_late_labels_warn_of_new(&changes, &p->core.instance.data.labels);
    free(changes.at);
    return tg_scope_end(&scope, status);
}
