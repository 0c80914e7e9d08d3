/* tgpipe describe */
#include "cli/describe.h"

#include "api/protocol.h"
#include "api/resolve.h"
#include "api/settings.h"
#include "cli/command.h"

typedef struct {
    tg_options train;
    int format, view;
    bool forward;
    int64_t ranks;
} settings;

enum { TABLE, MERMAID, MERMAID_MAX_EDGES = 500 };
static const char *const format_names[] = {"table", "mermaid", NULL};
static const char *const view_names[] = {"all", "ops", "modules", NULL};

#define FIELD(name) .offset = offsetof(settings, name)

// clang-format off
static const tg_option step[] = {
    {"ranks", "P", TG_OPTION_INTEGER, FIELD(ranks), .least = 1, .most = 1e6,
     .help = "the ranks of the job (default: those of this command)"},
    {"batch-size", "B", TG_OPTION_INTEGER, FIELD(train.batch_size), .least = 1, .most = 1e9,
     .help = "events in a step, over all ranks (default: the model's)"},
    {"batch-per-rank", "B", TG_OPTION_INTEGER, FIELD(train.batch_per_rank), .least = 1, .most = 1e9,
     .help = "or, on each"},
    {"train-negatives", "K", TG_OPTION_INTEGER, FIELD(train.train_negatives), .least = 1, .most = 10000,
     .help = "as for train: each is a root"},
    {"encoder", NULL, TG_OPTION_CHOICE, FIELD(train.encoder), .choices = tg_encoder_names,
     .negative_if_absent = true, .help = "as for train: a frozen one has no gradient"},
    {"protocol", NULL, TG_OPTION_CHOICE, FIELD(train.protocol), .choices = tg_protocol_names,
     .negative_if_absent = true, .help = "as for train: it has other defaults"},
    {"keep-ties", NULL, TG_OPTION_SWITCH, FIELD(train.keep_ties), .help = "as for train: steps may be larger"},
    {"split", "A,B", TG_OPTION_TEXT, FIELD(train.split), .help = "as for train: no step is larger than its split"},
    {"mitigate", "LAMBDA", TG_OPTION_REAL, FIELD(train.mitigate), .most = 1, .negative_if_absent = true,
     .help = "as for train: it adds an op"},
};
static const tg_option_group step_group = {"The step", step, TG_COUNT(step)};

static const tg_option options[] = {
    {NULL, "DATA.h5", TG_OPTION_TEXT, FIELD(train.data), .help = "a data set, for its widths and counts"},
    {"format", NULL, TG_OPTION_CHOICE, FIELD(format), .fallback = "table", .choices = format_names,
     .help = "tables with parameters and memory, or a flowchart with shapes and layouts on its edges"},
    {"view", NULL, TG_OPTION_CHOICE, FIELD(view), .fallback = "all", .choices = view_names,
     .help = "ops and arrays, ops only, or each named module as one"},
    {"forward", NULL, TG_OPTION_SWITCH, FIELD(forward), .help = "leave out the gradient and the optimizer"},
    {.type = TG_OPTION_GROUP, FIELD(train), .group = &tg_model_table},
    {.type = TG_OPTION_GROUP, .group = &step_group},
    {.type = TG_OPTION_GROUP, FIELD(train.optimizing), .group = &tg_optimizer_table},
};
// clang-format on

/* Gives the flags of `train` that this command lacks their defaults. */
static tg_status complete(tg_options *train)
{
    tg_option_list ours, all;
    tg_options_flatten(&ours, options, TG_COUNT(options));
    tg_options_flatten(&all, tg_train_table.options, tg_train_table.count);
    tg_status status = TG_OK;
    for (const tg_option *option = all.options; !status && option < all.options + all.count; option++) {
        bool given = false;
        for (int i = 0; i < ours.count; i++)
            given |= ours.options[i].offset == offsetof(settings, train) + option->offset;
        if (!given) status = tg_option_assign(option, NULL, train);
    }
    return status;
}

static tg_status make_outline(tg_outline *o, const tg_settings *s, const tg_comm *comm)
{
    tg_data *data = &o->data;
    tg_status status = tg_data_open(data, &s->data, comm);
    if (!status) status = tg_data_split(data, NULL);
    if (status) return status;
    const tg_model_settings model = tg_model_settings_for(s, s->model.task, data);
    status = tg_model_create(&o->model, &model, s->optimizer, NULL, comm);
    if (status) return status;
    const tg_distribution distribution = tg_data_distribution(data, 0, o->ranks);
    const int candidates = (int)tg_max(1 + s->task.train_negatives, s->data.labelled ? 1 : 2);
    status =
        tg_capacity_find(&o->capacity, &o->model->settings, data->shape,
                         tg_largest_share(distribution, tg_data_largest_step(data)), candidates, o->ranks);
    if (!status) tg_program_take_scratch(&o->model->program, o->capacity.rows, NULL);
    return status;
}

static tg_status print(const settings *s, tg_outline *outline)
{
    tg_description *d = tg_arena_take(&outline->data.arena, 1, sizeof *d);
    if (!d) return tg_arena_status(&outline->data.arena, "the description");
    tg_description_fill(d, outline, s->view, s->forward);
    if (s->format == TABLE) tg_describe_as_table(d);
    const int edges = s->format == MERMAID ? tg_describe_as_mermaid(d) : 0;
    if (edges > MERMAID_MAX_EDGES)
        tg_note("note: this chart has %d edges, and Mermaid draws %d unless its maxEdges is raised; "
                "--forward and --view give fewer",
                edges, MERMAID_MAX_EDGES);
    return TG_OK;
}

static tg_status run(const void *given, tg_comm *comm)
{
    settings s = *(const settings *)given;
    tg_outline outline = {.ranks = s.ranks ? (int)s.ranks : comm->size};
    tg_training_settings training;
    tg_status status = complete(&s.train);
    if (!status) status = tg_options_resolve(&s.train, outline.ranks, comm);
    if (!status) status = tg_settings_from_options(&training, &s.train);
    if (!status) status = make_outline(&outline, &training.common, comm);
    if (!status && !comm->rank) status = print(&s, &outline);
    tg_model_destroy(outline.model);
    tg_data_destroy(&outline.data);
    return status;
}

const tg_command tg_describe_command = {.name = "describe",
                                        .summary = "Print the graph of ops that a model runs, and its memory",
                                        .options = options,
                                        .option_count = TG_COUNT(options),
                                        .settings_size = sizeof(settings),
                                        .parallel = true,
                                        .run = run};
