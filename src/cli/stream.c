/* tgpipe stream */
#include "cli/client.h"

static const tgpipe_option operand = {NULL, "DATA", TGPIPE_OPTION_PATH, .alias = "data",
                                      .help = "a data set"};
static const char *const refused[] = {"holdout-nodes", "max-steps", "mitigate", NULL};

static tgpipe_status run(const tg_invocation *invocation)
{
    return tgpipe_stream(invocation->context, invocation->operand, invocation->options[0], NULL);
}

const tg_client_command tg_stream_command = {
    .name = "stream",
    .summary = "Train on a first share, then score and learn from each increment in turn",
    .flags = &operand,
    .flag_count = 1,
    .sets = {TGPIPE_STREAM_OPTIONS},
    .set_count = 1,
    .preset = "runs-folder=runs",
    .refused = refused,
    .trains = true,
    .run = run};
