/* tgpipe train */
#include "cli/command.h"

#include "train/train.h"

static const tg_option options[] = {{.type = TG_OPTION_GROUP, .group = &tg_train_options}};

static tg_status run(const void *given, tg_comm *comm)
{
    const tg_train_settings *settings = given;
    comm->timeout = settings->timeout;
    return tg_train(settings, comm);
}

const tg_command tg_train_command = {.name = "train",
                                     .summary = "Train a model to predict a stream's next interactions",
                                     .options = options,
                                     .option_count = TG_COUNT(options),
                                     .settings_size = sizeof(tg_train_settings),
                                     .parallel = true,
                                     .run = run};
