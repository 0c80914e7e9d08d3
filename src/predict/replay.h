/* Moves a trained model's memory to any step of its data set, by taking the events through the model.
 *
 * Steps after those that the checkpoint has seen start from its memory. That can't go back, so earlier steps
 * start from an empty one. The memory stays where the last query left it, so queries in the order of time
 * take each event once. Only the last batch is ever undone, since new events may join it. All collective,
 * with an agreed status. */
#pragma once

#include "predict/batch_index.h"
#include "predict/instance.h"
#include "predict/retention.h"

typedef struct {
    tg_instance *instance;
    const char *path; /* of the checkpoint */
    const tg_checkpoint_header *header;
    tg_checkpoint *file; /* stays open, since a run that goes on replaces it */
    tg_retention retention;
    tg_batch_index index;

    enum { TG_MEMORY_UNKNOWN, TG_MEMORY_FROM_START, TG_MEMORY_FROM_CHECKPOINT } origin;
    int64_t step;         /* of the index; the memory has the events before it */
    tg_undo_log undo_log; /* of the last batch */
} tg_replay;

/* For an instance whose data is split. `increments` are those of the checkpoint's stream, or NULL. The other
 * arguments are borrowed. Destroy the zeroed `replay` whatever the status. */
tg_status tg_replay_create(tg_replay *replay, tg_instance *instance, const char *path,
                           const tg_checkpoint_header *header, const tg_increment_settings *increments);
void tg_replay_destroy(tg_replay *replay);

/* Once: verifies the checkpoint, and loads its weights and its memory. Refuses one that is no longer the
 * header's.
 */
tg_status tg_replay_load(tg_replay *replay);

/* After the data set has grown. */
tg_status tg_replay_update(tg_replay *replay);

/* Not collective. The first step that starts from the checkpoint's memory. Events may have been appended to a
 * tie that the checkpoint has seen, and they come before it. */
int64_t tg_replay_first_new_step(const tg_replay *replay);

/* Puts the memory and the store where they are before the first step of a batch. */
tg_status tg_replay_seek(tg_replay *replay, int64_t step);

/* Not collective. How far one pass from `step` may go. */
int64_t tg_replay_limit(const tg_replay *replay, int64_t step);

/* Runs a pass over a slice of the index that begins where the last seek went, and writes the steps before
 * `written`. */
tg_status tg_replay_run(tg_replay *replay, const tg_pass *pass, int64_t written);
