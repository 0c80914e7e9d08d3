/* tgpipe embed */
#include "cli/command.h"

#include "cli/inference_command.h"
#include "io/embeddings.h"

typedef struct {
    tg_trained_settings trained;
    tg_request_settings requests;
    const char *nodes, *output;
    int side;
    bool force;
} settings;

#define FIELD(name) .offset = offsetof(settings, name)

static const tg_option options[] = {
    {.type = TG_OPTION_GROUP, FIELD(trained), .group = &tg_trained_options},
    {"output", "OUT.h5", TG_OPTION_TEXT, FIELD(output), .letter = 'o', .required = true,
     .help = "where the embeddings go: as CSV if it ends in .csv, or is - for standard output"},
    {"force", NULL, TG_OPTION_SWITCH, FIELD(force), .help = "replace the output if it exists"},
    {"nodes", "FILE", TG_OPTION_TEXT, FIELD(nodes), .help = "rows of id[,time] (default: every node)"},
    {"side", NULL, TG_OPTION_CHOICE, FIELD(side), .fallback = "either", .choices = tg_side_names,
     .help = "whose ids are meant, in a bipartite data set"},
    {.type = TG_OPTION_GROUP, FIELD(requests), .group = &tg_request_options},
    {.type = TG_OPTION_GROUP, FIELD(trained), .group = &tg_trained_running_options},
};

static tg_status list_nodes(tg_requests *requests, const settings *s)
{
    const tg_ids *ids = requests->ids;
    if (!ids->sides && s->side != TG_EITHER_SIDE)
        tg_note("note: --side does not apply: the data set is not bipartite");
    if (s->nodes) return tg_requests_read(requests, s->nodes, TG_READ_NODES, (tg_side)s->side);
    tg_status status = TG_OK;
    for (tg_node node = 0; !status && node < ids->shape.nodes; node++)
        if (!ids->sides || s->side == TG_EITHER_SIDE || s->side == (ids->sides[node] != 0))
            status = tg_requests_add(requests, (tg_request){{node, TG_NO_NODE}, requests->usual_time});
    return status;
}

static tg_status embed(tg_inference_command *command, const settings *s, const tg_comm *comm)
{
    tg_train_settings *job = &command->trained.settings;
    const char *model = tg_model_names[job->model];
    if (!tg_model_kinds[job->model]->embed)
        return tg_fail(TG_BAD_INPUT,
                       "--model %s has no embeddings: it scores pairs, as `tgpipe predict` does", model);
    job->inference.embeds = true;
    void *vectors = NULL;
    tg_status status = tg_comm_agree(comm, comm->rank ? TG_OK : list_nodes(&command->requests, s));
    if (!status) status = tg_inference_command_load(command, false);
    if (!status) status = tg_inference_command_answer(command, (tg_inference){0}, &vectors);
    if (status) return status;
    const tg_embeddings embeddings = {
        &command->requests, vectors, tg_outputs_per_event(&command->trained.job.model->settings, 1),
        (tg_side)s->side,   model,   command->trained.path.text};
    return tg_comm_agree(comm, comm->rank ? TG_OK : tg_embeddings_write(&embeddings, s->output));
}

static tg_status run(const void *given, tg_comm *comm)
{
    const settings *s = given;
    tg_inference_command command;
    const tg_status status =
        tg_inference_command_begin(&command, &s->trained, &s->requests, s->output, s->force, comm);
    const char *format = tg_embeddings_go_as_csv(s->output) ? "CSV" : "HDF5";
    return tg_inference_command_end(&command, format, status ? status : embed(&command, s, comm));
}

const tg_command tg_embed_command = {.name = "embed",
                                     .summary = "Write a trained model's embeddings of nodes",
                                     .options = options,
                                     .option_count = TG_COUNT(options),
                                     .settings_size = sizeof(settings),
                                     .parallel = true,
                                     .run = run};
