/* A run by increments. It grows from the best checkpoint of a run by epochs on the first share, or from its
 * own last one, through the events that are left. Both collective, with an agreed status. */
#pragma once

#include "data/increments.h"
#include "train/run.h"

/* Refuses a data set that a stream can't follow. Gives the split of its first share, unless `share` is NULL.
 */
tg_status tg_stream_check_data(const tg_data_settings *data, const tg_increment_settings *settings,
                               tg_split *share, const tg_comm *comm);

/* `origin` is the checkpoint to go on from: the context's own, or else the first share's. */
tg_status tg_train_increments(const tg_training_settings *training, const tg_increment_settings *settings,
                              const tg_recovery *origin, tg_run_context context, const tg_comm *comm);
