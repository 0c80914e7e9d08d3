/* tgpipe predict */
#include "cli/command.h"

#include <math.h>

#include "cli/inference_command.h"
#include "io/csv.h"
#include "train/scoring/top.h"

typedef struct {
    tg_trained_settings trained;
    tg_request_settings requests;
    const char *pairs, *sources, *candidates, *since, *output;
    int64_t top;
    bool exclude_seen, force;
} settings;

#define FIELD(name) .offset = offsetof(settings, name)

static const tg_option options[] = {
    {.type = TG_OPTION_GROUP, FIELD(trained), .group = &tg_trained_options},
    {"pairs", "FILE", TG_OPTION_TEXT, FIELD(pairs), .help = "score these rows of source,destination[,time]"},
    {"top", "K", TG_OPTION_INTEGER, FIELD(top), .least = 1, .most = 1e9,
     .help = "or, find each source's K best destinations"},
    {"sources", "FILE", TG_OPTION_TEXT, FIELD(sources),
     .help = "rows of id[,time], for --top (default: every source) or a classifier of nodes"},
    {"candidates", "FILE", TG_OPTION_TEXT, FIELD(candidates),
     .help = "the ids that --top chooses from (default: every destination)"},
    {"exclude-seen", NULL, TG_OPTION_SWITCH, FIELD(exclude_seen),
     .help = "leave out the destinations that a source has had before"},
    {"since", "TIME", TG_OPTION_TEXT, FIELD(since),
     .help = "without a file, a classifier takes the data set's events from this time on (default: all)"},
    {.type = TG_OPTION_GROUP, FIELD(requests), .group = &tg_request_options},
    {"output", "OUT.csv", TG_OPTION_TEXT, FIELD(output), .letter = 'o',
     .help = "where the rows go (default: standard output)"},
    {"force", NULL, TG_OPTION_SWITCH, FIELD(force), .help = "replace the output if it exists"},
    {.type = TG_OPTION_GROUP, FIELD(trained), .group = &tg_trained_running_options},
};

static bool is_standard_input(const char *path)
{
    return path && !strcmp(path, "-");
}

/* What is wrong with the flags for a task, or NULL. */
static const char *fault_of(const settings *s, tg_task task)
{
    const bool links = task == TG_TASK_LINK, of_events = !links && !s->pairs && !s->sources;
    if (s->pairs && (s->sources || s->top)) return "give --pairs, or --sources and --top, not both";
    if (!links && s->top) return "--top ranks destinations, and this run's model classifies";
    if (!s->top && (s->candidates || s->exclude_seen)) return "--candidates and --exclude-seen need --top K";
    if (links && !s->pairs && !s->top)
        return "say what to predict: --pairs FILE, or [--sources FILE] --top K";
    if (task == TG_TASK_EVENT && s->sources)
        return "--sources: this run's model classifies events; give --pairs";
    if (s->since && !of_events) return "--since is for a classifier, without --pairs and --sources";
    if (s->requests.at && of_events)
        return "--at: events have times of their own; give --sources, --pairs or --since";
    if (is_standard_input(s->sources) && is_standard_input(s->candidates))
        return "--sources and --candidates can't both be standard input";
    return NULL;
}

static void put_names(tg_csv *csv, const char *const *names)
{
    for (; *names; names++) tg_csv_text(csv, *names);
}

static void put_cell(tg_csv *csv, const tg_requests *requests, int64_t row, int column)
{
    tg_short_text room;
    tg_csv_text(csv, tg_requests_text(requests, row, column, &room));
}

/* ---- Rows: scores or classes ---- */

static void put_classes(tg_csv *csv, const tg_labels *labels, const float *logits)
{
    int best = 0;
    double sum = 0;
    for (int c = 1; c < labels->classes; c++) best = logits[c] > logits[best] ? c : best;
    for (int c = 0; c < labels->classes; c++) sum += exp((double)logits[c] - logits[best]);
    tg_csv_text(csv, tg_real_text(labels->values[best]).text);
    for (int c = 0; c < labels->classes; c++)
        tg_csv_float(csv, (float)(exp((double)logits[c] - logits[best]) / sum));
}

static void put_heading(tg_csv *csv, const tg_inference *c, const tg_labels *labels)
{
    if (c->of_events) tg_csv_text(csv, "event");
    tg_csv_text(csv, "source");
    if (c->pairs) tg_csv_text(csv, "destination");
    put_names(csv, (const char *[]){"time", labels->classes ? "class" : "score", NULL});
    for (int i = 0; i < labels->classes; i++) {
        char name[64];
        snprintf(name, sizeof name, "p_%s", tg_real_text(labels->values[i]).text);
        tg_csv_text(csv, name);
    }
    tg_csv_end_row(csv);
}

static tg_status write_rows(const tg_inference_command *command, const tg_inference *c, const float *outputs,
                            const char *path)
{
    const tg_labels *labels = &command->trained.job.local.labels;
    tg_csv csv;
    const tg_status status = tg_csv_open(&csv, path);
    if (status) return status;
    put_heading(&csv, c, labels);
    for (int64_t row = 0; row < command->requests.count; row++) {
        if (c->of_events) tg_csv_integer(&csv, c->first + row);
        for (int column = 0; column < TG_REQUEST_COLUMNS; column++)
            if (column != 1 || c->pairs) put_cell(&csv, &command->requests, row, column);
        if (labels->classes)
            put_classes(&csv, labels, outputs + row * labels->classes);
        else
            tg_csv_float(&csv, outputs[row]);
        tg_csv_end_row(&csv);
    }
    return tg_csv_close(&csv);
}

static tg_status read_rows(tg_inference_command *command, const settings *s, tg_inference *c)
{
    const tg_train_settings *job = &command->trained.settings;
    if (c->of_events) return tg_requests_add_events(&command->requests, job->data, s->since, &c->first);
    const tg_status status = tg_requests_read(&command->requests, s->pairs ? s->pairs : s->sources,
                                              s->pairs ? TG_READ_PAIRS : TG_READ_NODES, TG_SOURCE_SIDE);
    if (status || job->task != TG_TASK_EVENT || !command->ids.shape.edge_dim) return status;
    if (command->requests.has_features)
        return tg_fail(
            TG_BAD_INPUT,
            "--pairs can't read the features in %s. To classify these events with them, `tgpipe append` "
            "the file to the data set, and predict --since its first time",
            s->pairs);
    tg_note("warning: rows of --pairs have no features, and get the typical ones; append events to "
            "classify them with theirs");
    return TG_OK;
}

static tg_status predict_rows(tg_inference_command *command, const settings *s, const tg_comm *comm)
{
    tg_inference c = {.of_events = !s->pairs && !s->sources, .pairs = !s->sources};
    void *outputs = NULL;
    tg_status status = tg_comm_agree(comm, comm->rank ? TG_OK : read_rows(command, s, &c));
    if (!status) status = tg_inference_command_load(command, false);
    if (!status) status = tg_inference_command_answer(command, c, &outputs);
    return status ? status
                  : tg_comm_agree(comm, comm->rank ? TG_OK : write_rows(command, &c, outputs, s->output));
}

/* ---- The top K ---- */

typedef struct {
    tg_requests candidates; /* on rank 0 */
    tg_pool ends[2];        /* every source, and every destination */
    tg_top top;
} ranking;

static tg_status read_lists(tg_inference_command *command, const settings *s, ranking *r)
{
    r->candidates = command->requests; /* which is still empty */
    tg_status status =
        s->sources ? tg_requests_read(&command->requests, s->sources, TG_READ_NODES, TG_SOURCE_SIDE) : TG_OK;
    if (status || !s->candidates) return status;
    status = tg_requests_read(&r->candidates, s->candidates, TG_READ_CANDIDATES, TG_DESTINATION_SIDE);
    return status || r->candidates.count
               ? status
               : tg_fail(TG_BAD_INPUT, "--candidates: %s has no ids", s->candidates);
}

/* Unlike the stream's own pools, these take in appended events. */
static tg_status find_ends(tg_inference_command *command, ranking *r, const tg_comm *comm)
{
    const tg_job *job = &command->trained.job;
    for (int end = 0; end < TG_COUNT(r->ends); end++)
        tg_pool_create(&r->ends[end], job->data.nodes, &command->arena);
    const tg_status status = tg_comm_agree(comm, tg_arena_status(&command->arena, "the candidates"));
    if (status) return status;
    for (int64_t place = tg_local_count_before(job->local.distribution, job->data.events); place--;) {
        tg_pool_add(&r->ends[0], job->local.events[place].source);
        tg_pool_add(&r->ends[1], job->local.events[place].destination);
    }
    for (int end = 0; end < TG_COUNT(r->ends); end++) tg_pool_finish(&r->ends[end], comm);
    return TG_OK;
}

static tg_status list_sources(tg_requests *requests, const tg_pool *sources)
{
    tg_status status = TG_OK;
    for (int64_t i = 0; !status && i < sources->size; i++)
        status = tg_requests_add(
            requests, (tg_request){{tg_pool_member(sources, i), TG_NO_NODE}, requests->usual_time});
    return status;
}

static tg_status share_candidates(tg_inference_command *command, ranking *r, const tg_comm *comm)
{
    int64_t count = r->candidates.count;
    tg_comm_broadcast(comm, &count, sizeof count, 0);
    tg_request *rows = comm->rank ? tg_arena_take(&command->arena, count, sizeof *rows) : r->candidates.rows;
    const tg_status status = tg_comm_agree(comm, tg_arena_status(&command->arena, "the candidates"));
    if (!status) tg_comm_broadcast(comm, rows, (size_t)count * sizeof *rows, 0);
    r->top.listed = rows;
    r->top.candidates = count;
    return status;
}

static void put_top_list(tg_csv *csv, const tg_requests *requests, int64_t row, const ranking *r,
                         tg_top_list *best)
{
    tg_top_list_sort(best);
    for (int64_t i = 0; i < best->count; i++) {
        const int64_t candidate = best->choices[i].candidate;
        tg_short_text room;
        put_cell(csv, requests, row, 0);
        tg_csv_integer(csv, i + 1);
        tg_csv_text(csv, r->top.listed
                             ? tg_requests_text(&r->candidates, candidate, 0, &room)
                             : tg_ids_name(requests->ids, tg_pool_member(r->top.pool, candidate), &room));
        tg_csv_float(csv, best->choices[i].score);
        if (requests->timed) put_cell(csv, requests, row, TG_REQUEST_TIME);
        tg_csv_end_row(csv);
    }
}

static tg_status write_top(const tg_requests *requests, const ranking *r, char *answers, size_t bytes,
                           const char *path)
{
    tg_csv csv;
    const tg_status status = tg_csv_open(&csv, path);
    if (status) return status;
    put_names(&csv, (const char *[]){"source", "rank", "destination", "score",
                                     requests->timed ? "time" : NULL, NULL});
    tg_csv_end_row(&csv);
    for (int64_t row = 0; row < requests->count; row++)
        put_top_list(&csv, requests, row, r, (void *)(answers + (size_t)row * bytes));
    return tg_csv_close(&csv);
}

static tg_status rank(tg_inference_command *command, const settings *s, ranking *r, const tg_comm *comm)
{
    command->trained.settings.inference.marks = s->exclude_seen;
    tg_status status = tg_comm_agree(comm, comm->rank ? TG_OK : read_lists(command, s, r));
    if (!status) status = tg_inference_command_load(command, true);
    if (!status) status = find_ends(command, r, comm);
    r->top = (tg_top){&command->trained.job, NULL, &r->ends[1], r->ends[1].size, s->top, s->exclude_seen, 0};
    if (!status && s->candidates) status = share_candidates(command, r, comm);
    if (!status && !s->sources)
        status = tg_comm_agree(comm, comm->rank ? TG_OK : list_sources(&command->requests, &r->ends[0]));
    if (status) return status;
    const tg_inference c = tg_top_inference(&r->top);
    void *answers = NULL;
    status = tg_inference_command_answer(command, c, &answers);
    return status ? status
                  : tg_comm_agree(comm, comm->rank ? TG_OK
                                                   : write_top(&command->requests, r, answers, c.answer_bytes,
                                                               s->output));
}

static tg_status run(const void *given, tg_comm *comm)
{
    const settings *s = given;
    tg_inference_command command;
    ranking r = {0};
    tg_status status =
        tg_inference_command_begin(&command, &s->trained, &s->requests, s->output, s->force, comm);
    const char *fault = status ? NULL : fault_of(s, (tg_task)command.trained.settings.task);
    if (fault) status = tg_fail(TG_BAD_INPUT, "%s", fault);
    if (!status) status = s->top ? rank(&command, s, &r, comm) : predict_rows(&command, s, comm);
    tg_requests_destroy(&r.candidates);
    return tg_inference_command_end(&command, "CSV", status);
}

const tg_command tg_predict_command = {.name = "predict",
                                       .summary =
                                           "Score pairs, find the likeliest destinations, or classify events",
                                       .options = options,
                                       .option_count = TG_COUNT(options),
                                       .settings_size = sizeof(settings),
                                       .parallel = true,
                                       .run = run};
