/* A job's weights, optimizer and memory, to and from checkpoints. All collective, with an agreed status. */
#pragma once

#include "io/checkpoint.h"
#include "train/job.h"
#include "train/pipeline/pending.h"

/* Gives the job a fresh optimizer and its starting weights: those of --init, or drawn from --seed. */
tg_status tg_state_start(tg_job *job);

/* Writes a checkpoint. A run that is to go on from it also gives its `history` and, in the middle of a pass,
 * its `unlanded` writes; either may be NULL. Refuses weights that aren't finite. */
tg_status tg_state_save(tg_job *job, const char *path, const tg_checkpoint_header *header,
                        const tg_results *history, const tg_unlanded *unlanded);

/* Takes weights and memory from a checkpoint of the same model and data, and refuses a damaged one. Nodes
 * that the data set has gained since start at zero. */
tg_status tg_state_restore(tg_job *job, const char *path);

/* Takes the optimizer and the unlanded writes as well, from a verified checkpoint of `nodes` nodes. */
tg_status tg_state_resume(tg_job *job, const char *path, tg_node nodes, tg_unlanded *unlanded);
