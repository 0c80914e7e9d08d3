/* tgpipe stream */
#include "cli/command.h"

#include "cli/paths.h"
#include "train/run/continual.h"

static const tg_option options[] = {
    {.type = TG_OPTION_GROUP, .offset = offsetof(tg_continual_settings, train), .group = &tg_train_options},
    {.type = TG_OPTION_GROUP,
     .offset = offsetof(tg_continual_settings, increments),
     .group = &tg_increment_options}};

static const char *const refused[] = {"holdout-nodes", "max-steps", "mitigate", NULL};

static tg_status run(const void *given, tg_comm *comm)
{
    tg_continual_settings settings = *(const tg_continual_settings *)given;
    tg_path weights;
    settings.train.init = tg_weights_path(settings.train.init, &weights);
    comm->timeout = settings.train.timeout;
    return tg_learn_continually(&settings, comm);
}

const tg_command tg_stream_command = {
    .name = "stream",
    .summary = "Train on a first share, then score and learn from each increment in turn",
    .options = options,
    .option_count = TG_COUNT(options),
    .refused = refused,
    .settings_size = sizeof(tg_continual_settings),
    .parallel = true,
    .run = run};
