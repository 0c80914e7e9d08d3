/* tgpipe eval */
#include "cli/client.h"
#include "cli/display.h"

static const tgpipe_option flags[] = {
    {NULL, "RUN", TGPIPE_OPTION_TEXT, .help = "a run folder, or one of its checkpoints"},
    {"json", NULL, TGPIPE_OPTION_SWITCH, .help = "print one JSON object"},
};

static tgpipe_status run(const tg_invocation *invocation)
{
    const bool as_json = tg_flag(invocation, "json");
    tgpipe_result *result = NULL;
    if (as_json) tg_display_omit_results();
    const tgpipe_status status =
        tgpipe_evaluate(invocation->context, invocation->operand, invocation->options[0], &result);
    if (!status && as_json && !tgpipe_context_rank(invocation->context)) puts(tgpipe_result_json(result));
    tgpipe_result_destroy(result);
    return status;
}

const tg_client_command tg_eval_command = {.name = "eval",
                                           .summary = "Test a trained model, against any kind of negatives",
                                           .flags = flags,
                                           .flag_count = sizeof flags / sizeof *flags,
                                           .sets = {TGPIPE_EVALUATE_OPTIONS},
                                           .set_count = 1,
                                           .run = run};
