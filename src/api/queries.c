/* tgpipe_score, tgpipe_classify, tgpipe_features, tgpipe_top and tgpipe_embed. Each reads its tables on rank
 * 0, asks the predictor, and writes any output. */
#include <strings.h>

#include "api/answers.h"
#include "api/option_sets.h"
#include "api/paths.h"
#include "api/predictor.h"
#include "predict/embeddings.h"
#include "predict/queries.h"

typedef struct {
    tg_request_settings requests;
    const char *since, *output;
    int side, ask;
    int64_t shortlist; /* negative: not given */
    bool exclude_seen, include_seen, surprise, explain, typical_features, force;
} query_options;

#define FIELD(name) .offset = offsetof(query_options, name)

static const tg_option shared[] = {
    {"at", "TIME", TG_OPTION_TEXT, FIELD(requests.at),
     .help = "the time of whatever has none of its own (default: the data's next tick after its last event)"},
    {"time-format", "FORMAT", TG_OPTION_TEXT, FIELD(requests.time_format),
     .help = "of dates, as for strptime (default: the import's, or a usual one)"},
    {"delimiter", NULL, TG_OPTION_CHOICE, FIELD(requests.delimiter), .fallback = "auto",
     .choices = tg_delimiter_names, .help = "between a file's cells"},
    {"decimal", NULL, TG_OPTION_CHOICE, FIELD(requests.decimal), .fallback = "auto",
     .choices = tg_decimal_names, .help = "the decimal mark of its features, if not the same as at import"},
    {"encoding", "NAME", TG_OPTION_TEXT, FIELD(requests.encoding), .help = "of its text, as for an import"},
    {"output", "FILE", TG_OPTION_TEXT, FIELD(output), .letter = 'o',
     .help = "also write the answers here: as CSV, or embeddings as HDF5 unless it ends in .csv"},
    {"force", NULL, TG_OPTION_SWITCH, FIELD(force), .help = "replace the output if it exists"},
};
static const tg_option_group shared_group = {NULL, shared, TG_COUNT(shared)};

static const tg_option describing[] = {
    {"since", "TIME", TG_OPTION_TEXT, FIELD(since),
     .help = "without a file, take the data set's events from this time on (default: all; a link model's "
             "scores begin after its training)"},
    {"type", "NAME", TG_OPTION_TEXT, FIELD(requests.type),
     .help = "where events have types, that of whatever has none of its own"},
    {"missing", NULL, TG_OPTION_CHOICE, FIELD(requests.missing), .choices = tg_missing_names,
     .help = "what fills the empty feature cells of events, if not the same as at import"},
    {"typical-features", NULL, TG_OPTION_SWITCH, FIELD(typical_features),
     .help = "let a model of events take pairs without features, and give them the training medians"},
    {.type = TG_OPTION_GROUP, .group = &shared_group},
};
const tg_option_group tg_features_call_table = {NULL, describing, TG_COUNT(describing)};

static const char *const ask_names[] = {
    [TG_AS_SOURCE] = "destinations", [TG_AS_DESTINATION] = "sources", NULL};

static const tg_option predicting[] = {
    {"exclude-seen", NULL, TG_OPTION_SWITCH, FIELD(exclude_seen),
     .help = "leave out the destinations that a source has had before"},
    {"include-seen", NULL, TG_OPTION_SWITCH, FIELD(include_seen),
     .help = "keep them, even where pairs rarely repeat"},
    {"ask", NULL, TG_OPTION_CHOICE, FIELD(ask), .fallback = "destinations", .choices = ask_names,
     .help = "what is ranked: a source's destinations, or a destination's sources"},
    {"shortlist", "N", TG_OPTION_INTEGER, FIELD(shortlist), .negative_if_absent = true, .most = 1e6,
     .help = "rank only this many likely candidates of each; 0 ranks all (default: 16 times K, at least "
             "1,536, if the default model would else score millions of pairs)"},
    {"surprise", NULL, TG_OPTION_SWITCH, FIELD(surprise),
     .help = "add how surprising each link is; without a file, for the data set's events"},
    {"explain", NULL, TG_OPTION_SWITCH, FIELD(explain), .help = "add what moved each score, and by how much"},
    {.type = TG_OPTION_GROUP, .group = &tg_features_call_table},
};
const tg_option_group tg_predict_call_table = {NULL, predicting, TG_COUNT(predicting)};

static const tg_option embedding[] = {
    {"side", NULL, TG_OPTION_CHOICE, FIELD(side), .fallback = "either", .choices = tg_side_names,
     .help = "whose ids are meant, in a bipartite data set"},
    {.type = TG_OPTION_GROUP, .group = &shared_group},
};
const tg_option_group tg_embed_call_table = {NULL, embedding, TG_COUNT(embedding)};

/* ---- A query's call ---- */

typedef struct {
    tgpipe_predictor *predictor;
    const tgpipe_table *rows, *candidates; /* rank 0's */
    int64_t k;
    query_options options;
    tg_answers *answers;
} query;

typedef struct {
    const tg_option_group *options;
    tg_status (*read)(const query *q); /* on rank 0; it also refuses what doesn't fit the model */
    tg_status (*ask)(const query *q);
    bool embeds, needs_no_weights;
} query_kind;

static tg_status read_table(tg_requests *requests, const tgpipe_table *table, const char *name,
                            tg_request_file kind, tg_side side)
{
    tg_user_table opened;
    tg_status status = tg_user_table_open(&opened, table, name);
    if (!status) status = tg_requests_read(requests, &opened, kind, side);
    tg_user_table_close(&opened);
    return status;
}

static tg_status read_requests(const query *q, const query_kind *kind)
{
    tg_answers *a = q->answers;
    const query_options *o = &q->options;
    a->settings = o->requests;
    if (q->predictor->stand_in && !kind->needs_no_weights)
        return tg_fail(TG_BAD_INPUT,
                       "a data set has features, but no model to ask; train one, and open its run");
    tg_status status =
        o->output ? tg_trained_run_check_output(&q->predictor->run, o->output, o->force) : TG_OK;
    if (!status) status = tg_requests_create(&a->requests, &q->predictor->core.ids, &a->settings);
    return status ? status : kind->read(q);
}

static tg_status write_csv(const tg_answers *answers, const char *path)
{
    tg_csv csv;
    const tg_status status = tg_csv_open(&csv, path);
    if (status) return status;
    tg_answers_write_csv(answers, &csv);
    return tg_csv_close(&csv);
}

static tg_status write_output(const query *q, const query_kind *kind)
{
    const tg_trained_run *run = &q->predictor->run;
    const char *path = q->options.output, *ending = strrchr(path, '.');
    const bool as_csv = !kind->embeds || (ending && !strcasecmp(ending, ".csv"));
    const tg_status status =
        as_csv ? write_csv(q->answers, path)
               : tg_embeddings_write(q->answers, tg_model_names[run->options.model], run->path.text, path);
    if (status) return status;
    tg_note("wrote %s", path);
    tg_warn_of_ending(path, as_csv ? "CSV" : "HDF5");
    return TG_OK;
}

static tg_status answer(query q, const query_kind *kind, const char *const *given, tgpipe_answers **answers)
{
    if (answers) *answers = NULL;
    tg_scope scope;
    tg_status status = tg_predictor_call_begin(&scope, q.predictor);
    if (status) return status;
    const tg_comm *comm = &scope.comm;
    tgpipe_answers *made = NULL;
    status = tg_scope_allocate(&scope, (void *)&made, sizeof *made);
    if (status) return tg_scope_end(&scope, status);
    q.answers = &made->table;
    status = tg_scope_parse(&scope, kind->options, given, &q.options, &made->table.arena);
    if (!status) status = tg_comm_agree_patiently(comm, comm->rank ? TG_OK : read_requests(&q, kind));
    if (!status) status = kind->ask(&q);
    if (!status && q.options.output)
        status = tg_comm_agree(comm, comm->rank ? TG_OK : write_output(&q, kind));
    status = tg_scope_end(&scope, status);
    if (answers && !status)
        *answers = made;
    else
        tgpipe_answers_destroy(made);
    return status;
}

static tg_task_kind task_of(const query *q)
{
    return (tg_task_kind)q->predictor->run.options.task;
}

static bool has_evidence(const query *q)
{
    return tg_has(&q->predictor->core.instance.settings.model, TG_HAS_FULL_HISTORY);
}

static tg_row_query row_query_of(const query *q, tg_query_subject subject)
{
    return (tg_row_query){subject, q->options.surprise, q->options.explain};
}

/* Refuses the options of other kinds of query. */
static tg_status check_options(const query *q, bool ranks, bool of_events)
{
    const query_options *o = &q->options;
    const char *of_ranking = o->exclude_seen    ? "exclude-seen"
                             : o->include_seen  ? "include-seen"
                             : o->ask           ? "ask"
                             : o->shortlist > 0 ? "shortlist"
                                                : NULL;
    if (of_ranking && !ranks) return tg_fail(TG_BAD_INPUT, "{%s} is for ranking the top K", of_ranking);
    if (ranks && (o->surprise || o->explain))
        return tg_fail(TG_BAD_INPUT, "{%s} is for pairs and events; give the ranked ones as pairs",
                       o->explain ? "explain" : "surprise");
    if (o->surprise && task_of(q) != TG_TASK_LINK)
        return tg_fail(TG_BAD_INPUT, "{surprise} is for a model of links");
    if (o->explain && !has_evidence(q))
        return tg_fail(
            TG_BAD_INPUT,
            "{explain} is for {model} hybrid, whose inputs have names, and this run has {model} %s",
            tg_model_names[q->predictor->run.options.model]);
    if (o->since && !of_events)
        return tg_fail(TG_BAD_INPUT,
                       "{since} is for the data set's events, without a table of pairs or of sources");
    if (o->requests.at && of_events)
        return tg_fail(TG_BAD_INPUT, "{at}: events have times of their own; give sources, pairs or {since}");
    if (o->requests.type && of_events)
        return tg_fail(TG_BAD_INPUT, "{type}: events have types of their own; give pairs");
    return TG_OK;
}

/* ---- Pairs ---- */

static bool has_own_features(const query *q)
{
    return tg_reads_whole_event(task_of(q)) && q->predictor->core.ids.shape.edge_dim;
}

static tg_status read_added(const query *q)
{
    tg_requests *requests = &q->answers->requests;
    tg_dataset *dataset = q->predictor->core.instance.data.dataset;
    tg_event first = q->predictor->latest_added;
    const tg_status status = tg_requests_add_events(requests, dataset, NULL, &first);
    return status || !requests->count || !has_own_features(q)
               ? status
               : tg_requests_read_features(requests, dataset, first);
}

static tg_status read_pairs(const query *q)
{
    tg_requests *requests = &q->answers->requests;
    const bool featured = has_own_features(q);
    requests->needs_types = task_of(q) != TG_TASK_NODE;
    tg_status status = check_options(q, false, false);
    if (!status && !q->rows && q->predictor->latest_added) return read_added(q);
    if (!status) status = tg_require(q->rows, "pairs");
    if (!status)
        status = read_table(requests, q->rows, "the table of pairs",
                            featured ? TG_READ_EVENTS : TG_READ_PAIRS, TG_SOURCE_SIDE);
    if (status || !featured || !requests->count || requests->features || q->options.typical_features)
        return status;
    return tg_fail(TG_BAD_INPUT,
                   "these pairs lack the %d feature%s that the events have; add the imported table's "
                   "columns, or add {typical-features} to give every pair the same ones",
                   requests->ids->shape.edge_dim, requests->ids->shape.edge_dim == 1 ? "" : "s");
}

static tg_status ask_pairs(const query *q)
{
    return tg_predict_rows(&q->predictor->core, row_query_of(q, TG_OF_PAIRS), q->answers);
}

tgpipe_status tgpipe_score(tgpipe_predictor *predictor, const tgpipe_table *pairs, const char *const *options,
                           tgpipe_answers **answers)
{
    static const query_kind kind = {&tg_predict_call_table, read_pairs, .ask = ask_pairs};
    return answer((query){predictor, .rows = pairs}, &kind, options, answers);
}

/* ---- Classes ---- */

/* A model of links has learnt its training events themselves, so none of those would surprise it. */
static tg_event first_unlearnt_event(const query *q)
{
    const tg_predictor *p = &q->predictor->core;
    const tg_event end = tg_max(p->header.data.train_end, p->source.increments ? p->header.position : 0);
    if (task_of(q) != TG_TASK_LINK || q->options.since || end == p->instance.data.shape->events) return 0;
    tg_note("note: leaving out the %s events that the model was trained on; {since} begins elsewhere",
            tg_count_text(end).text);
    return end;
}

static tg_status read_classified(const query *q)
{
    tg_answers *a = q->answers;
    if (task_of(q) == TG_TASK_LINK && (q->rows || !(q->options.surprise || q->options.explain)))
        return tg_fail(TG_BAD_INPUT, "this run's model scores links, and has no classes");
    if (tg_reads_whole_event(task_of(q)) && q->rows)
        return tg_fail(TG_BAD_INPUT,
                       "this run's model predicts the labels of events, and not of sources; give pairs");
    const tg_status status = check_options(q, false, !q->rows);
    if (status) return status;
    if (!q->rows) a->first_event = first_unlearnt_event(q);
    return q->rows ? read_table(&a->requests, q->rows, "the table of nodes", TG_READ_NODES, TG_SOURCE_SIDE)
                   : tg_requests_add_events(&a->requests, q->predictor->core.instance.data.dataset,
                                            q->options.since, &a->first_event);
}

static tg_status ask_classes(const query *q)
{
    const tg_comm *comm = &q->predictor->comm;
    const bool of_events = tg_comm_sum(comm, !comm->rank && !q->rows);
    return tg_predict_rows(&q->predictor->core,
                           row_query_of(q, of_events ? TG_OF_EVENTS : TG_OF_SOURCES_ALONE), q->answers);
}

tgpipe_status tgpipe_classify(tgpipe_predictor *predictor, const tgpipe_table *nodes,
                              const char *const *options, tgpipe_answers **answers)
{
    static const query_kind kind = {&tg_predict_call_table, read_classified, .ask = ask_classes};
    return answer((query){predictor, .rows = nodes}, &kind, options, answers);
}

/* ---- Features ---- */

static tg_status read_described(const query *q)
{
    tg_answers *a = q->answers;
    if (!has_evidence(q))
        return tg_fail(
            TG_BAD_INPUT,
            "the features are those of {model} hybrid, and this run has {model} %s; give its data set",
            tg_model_names[q->predictor->run.options.model]);
    if (q->rows) return read_pairs(q);
    const tg_status status = check_options(q, false, true);
    return status ? status
                  : tg_requests_add_events(&a->requests, q->predictor->core.instance.data.dataset,
                                           q->options.since, &a->first_event);
}

static tg_status ask_features(const query *q)
{
    const tg_comm *comm = &q->predictor->comm;
    const bool of_events = tg_comm_sum(comm, !comm->rank && !q->rows);
    return tg_predict_features(&q->predictor->core, of_events ? TG_OF_EVENTS : TG_OF_PAIRS, q->answers);
}

tgpipe_status tgpipe_features(tgpipe_predictor *predictor, const tgpipe_table *pairs,
                              const char *const *options, tgpipe_answers **answers)
{
    static const query_kind kind = {&tg_features_call_table, read_described, ask_features,
                                    .needs_no_weights = true};
    return answer((query){predictor, .rows = pairs}, &kind, options, answers);
}

/* ---- The top K ---- */

static tg_status check_ranking(const query *q)
{
    const tg_instance *in = &q->predictor->core.instance;
    const query_options *o = &q->options;
    if (o->exclude_seen && o->include_seen)
        return tg_fail(TG_BAD_INPUT, "give {exclude-seen} or {include-seen}, not both");
    if (o->shortlist > 0 && q->candidates)
        return tg_fail(TG_BAD_INPUT, "give {shortlist} or candidates, not both");
    if (o->shortlist > 0 && o->shortlist < q->k)
        return tg_fail(TG_BAD_INPUT, "{shortlist} %lld is fewer than the %lld that are asked for",
                       (long long)o->shortlist, (long long)q->k);
    return o->ask ? tg_check_asks_both_ways(&in->settings, &in->data) : TG_OK;
}

static tg_status read_ranked(const query *q)
{
    tg_answers *a = q->answers;
    if (task_of(q) != TG_TASK_LINK)
        return tg_fail(TG_BAD_INPUT, "this run's model predicts labels, and ranks no destinations");
    if (q->k < 1)
        return tg_fail(TG_BAD_INPUT, "the argument `k` is %lld; it must be at least 1", (long long)q->k);
    a->candidates = a->requests; /* which is still empty */
    a->requests.needs_types = true;
    if (!q->rows && a->requests.ids->shape.types && !q->options.requests.type)
        return tg_fail(TG_BAD_INPUT,
                       "the run's events have types; give the one to rank for with {type}, such as '%.60s'",
                       tg_dictionary_text(&a->requests.ids->type_names.names, 0));
    const bool forward = q->options.ask == TG_AS_SOURCE;
    tg_status status = check_options(q, true, false);
    if (!status) status = check_ranking(q);
    if (!status && q->rows)
        status =
            read_table(&a->requests, q->rows, forward ? "the table of sources" : "the table of destinations",
                       TG_READ_NODES, forward ? TG_SOURCE_SIDE : TG_DESTINATION_SIDE);
    if (status || !q->candidates) return status;
    status = read_table(&a->candidates, q->candidates, "the table of candidates", TG_READ_CANDIDATES,
                        forward ? TG_DESTINATION_SIDE : TG_SOURCE_SIDE);
    if (status || a->candidates.count) return status;
    return tg_fail(TG_BAD_INPUT, "there are no candidates: %s has no ids",
                   q->candidates->path ? q->candidates->path : "their table");
}

static tg_status ask_top(const query *q)
{
    const query_options *o = &q->options;
    return tg_predict_top(
        &q->predictor->core,
        (tg_top_query){q->k, o->ask, !q->rows, o->exclude_seen, o->include_seen, o->shortlist}, q->answers);
}

tgpipe_status tgpipe_top(tgpipe_predictor *predictor, const tgpipe_table *sources,
                         const tgpipe_table *candidates, int64_t k, const char *const *options,
                         tgpipe_answers **answers)
{
    static const query_kind kind = {&tg_predict_call_table, read_ranked, .ask = ask_top};
    return answer((query){predictor, sources, candidates, .k = k}, &kind, options, answers);
}

/* ---- Embeddings ---- */

static tg_status read_embedded(const query *q)
{
    tg_requests *requests = &q->answers->requests;
    const tg_ids *ids = requests->ids;
    const int model = q->predictor->run.options.model;
    const tg_side side = q->answers->side = (tg_side)q->options.side;
    if (!tg_model_kinds[model]->embed && !has_evidence(q))
        return tg_fail(TG_BAD_INPUT,
                       "{model} %s has no embeddings: it scores pairs, as `tgpipe predict` does",
                       tg_model_names[model]);
    if (!ids->sides && side != TG_EITHER_SIDE)
        tg_note("note: {side} does not apply: the data set is not bipartite");
    if (q->rows) return read_table(requests, q->rows, "the table of nodes", TG_READ_NODES, side);
    tg_status status = TG_OK;
    for (tg_node node = 0; !status && node < ids->shape.nodes; node++)
        if (!ids->sides || side == TG_EITHER_SIDE || side == (ids->sides[node] != 0))
            status = tg_requests_add_node(requests, node);
    return status;
}

static tg_status ask_embeddings(const query *q)
{
    return tg_predict_embeddings(&q->predictor->core, q->answers);
}

tgpipe_status tgpipe_embed(tgpipe_predictor *predictor, const tgpipe_table *nodes, const char *const *options,
                           tgpipe_answers **answers)
{
    static const query_kind kind = {&tg_embed_call_table, read_embedded, ask_embeddings, .embeds = true};
    return answer((query){predictor, .rows = nodes}, &kind, options, answers);
}
