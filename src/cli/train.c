/* tgpipe train */
#include "cli/client.h"

static const char accepted[] = "Accepted from MSPipe's command line";

static const tgpipe_option flags[] = {
    {NULL, "DATA", TGPIPE_OPTION_PATH, .alias = "data",
     .help = "a data set, or a file or folder that `tgpipe import` takes"},
    {"num-workers", "N", TGPIPE_OPTION_INTEGER, .heading = accepted, .most = 1e9,
     .help = "has no effect: sampling runs on the rank's own threads"},
    {"ingestion-batch-size", "N", TGPIPE_OPTION_INTEGER, .heading = accepted, .most = 1e18,
     .help = "has no effect: the graph is loaded in pieces of bounded size"},
};
enum { FLAGS = sizeof flags / sizeof *flags };

static tgpipe_status run(const tg_invocation *invocation)
{
    for (const tgpipe_option *flag = flags + 1; flag < flags + FLAGS; flag++)
        if (tg_flag(invocation, flag->name) && !tgpipe_context_rank(invocation->context))
            fprintf(stderr, "note: --%s %s\n", flag->name, flag->help);
    return tgpipe_train(invocation->context, &(tgpipe_table){.path = invocation->operand},
                        invocation->options[0], NULL);
}

const tg_client_command tg_train_command = {.name = "train",
                                            .summary = "Train a model on a stream's interactions",
                                            .flags = flags,
                                            .flag_count = FLAGS,
                                            .sets = {TGPIPE_TRAIN_OPTIONS},
                                            .set_count = 1,
                                            .preset = "runs-folder=runs",
                                            .trains = true,
                                            .run = run};
