/* The figures of a long run's earlier epochs or increments. They are written once, to files in RUN/archive,
 * so that a checkpoint holds only those since. Such a file is a checkpoint without a model, and is named for
 * its first epoch or increment. All collective, with an agreed status. */
#pragma once

#include "io/run/checkpoint.h"
#include "io/run/results.h"

/* Moves the figures that aren't archived yet to a new file. */
tg_status tg_archive_extend(tg_results *results, const char *folder, const tg_checkpoint_header *header,
                            const tg_comm *comm);

/* Gives results that have none the figures of the checkpoint at `path`, after those that it had archived. */
tg_status tg_archive_read(tg_results *results, const char *folder, const char *path,
                          const tg_checkpoint_header *header, const tg_comm *comm);
