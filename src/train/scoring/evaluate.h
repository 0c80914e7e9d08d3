/* Scoring a split by the job's exam, and its figures. Collective, with an agreed status. */
#pragma once

#include "train/job.h"

typedef struct {
    tg_metrics all;
    tg_metrics seen, unseen; /* of the events whose ends both took part in training, and of the others */
    int64_t substitutes;     /* random negatives, in place of historical ones that had run out */
} tg_verdict;

/* Scores the events of `batches`, which follow those that the memory has seen. All ranks get the verdict, and
 * rank 0 writes the scores to `scores_path` unless that is NULL. */
tg_status tg_job_examine(tg_job *job, const char *label, const tg_batches *batches, const char *scores_path,
                         tg_verdict *verdict);

/* Leaves the memory as that would, to the bit, with one step for each batch. */
tg_status tg_job_pass_through(tg_job *job, const char *label, const tg_batches *batches);

/* Not collective. Says how many substitutes there were, if any, and warns if the exam's figure is missing. */
void tg_verdict_remark(const tg_verdict *verdict, const tg_job *job, const char *label);

/* Examines and remarks, and gives the figures of all events. */
tg_status tg_job_evaluate(tg_job *job, const char *label, const tg_batches *batches, const char *scores_path,
                          tg_metrics *metrics);
