/* A job takes up one increment: it adds the events to its store, scores them, and fine-tunes on them.
 *
 * Every pass over an increment begins from the memory as it was before it, so the memory ends with each event
 * once. Replayed events would find themselves in that memory, so they get an empty one, which is then
 * dropped. All collective, with an agreed status. */
#pragma once

#include "io/increments.h"
#include "train/job.h"
#include "train/run/increments.h"

typedef struct {
    tg_job *job;
    const tg_increment_settings *settings;
    tg_dataset *dataset;
    tg_journal journal;
} tg_uptake;

/* For a job that grows, once its weights and memory are those at the end of its store. Borrows the arguments.
 * Destroy the zeroed `uptake` whatever the status. */
tg_status tg_uptake_create(tg_uptake *uptake, tg_job *job, const tg_increment_settings *settings,
                           tg_dataset *dataset);
void tg_uptake_destroy(tg_uptake *uptake);

/* Takes the next increment. Rank 0 writes its scores to `scores_path` unless that is NULL. */
tg_status tg_uptake_take(tg_uptake *uptake, const tg_increment *increment, const char *label,
                         const char *scores_path, tg_increment_result *result);
