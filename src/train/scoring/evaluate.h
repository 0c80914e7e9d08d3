/* Scores a split under the job's evaluation protocol, and computes its metrics. Collective, with an agreed
 * status. */
#pragma once

#include "io/baseline.h"
#include "train/job.h"

typedef struct {
    tg_metrics all;
    tg_metrics seen, unseen; /* of the events whose ends both took part in training, and of the others */
    tg_metrics baseline;     /* of all events; but links get none in a validation that a test follows */
    int64_t substitutes;     /* random negatives, in place of historical ones that had run out */
} tg_eval_result;

/* Scores the events of `batches`, which follow those that the memory has seen. All ranks get the result, and
 * rank 0 writes the scores to `scores_path` unless that is NULL. A classifier's logits are calibrated, and
 * the job's own validation fits that calibration first. */
tg_status tg_job_evaluate_quietly(tg_job *job, const char *label, const tg_batches *batches,
                                  const char *scores_path, tg_eval_result *evaluated);

/* Scores a classifier's `batches` likewise, only to adjust its calibration to them. */
tg_status tg_job_recalibrate(tg_job *job, const char *label, const tg_batches *batches);

/* Leaves the memory as an evaluation would, to the bit, with one step for each batch and no metrics. */
tg_status tg_job_pass_through(tg_job *job, const char *label, const tg_batches *batches);

/* Not collective. Says how many substitutes there were, if any, and warns if the evaluation protocol's metric
 * is missing. */
void tg_eval_result_warn(const tg_eval_result *evaluated, const tg_job *job, const char *label);

/* tg_job_evaluate_quietly, and then tg_eval_result_warn. */
tg_status tg_job_evaluate(tg_job *job, const char *label, const tg_batches *batches, const char *scores_path,
                          tg_eval_result *evaluated);

/* Not collective. Puts the metrics of the job's model and of its baseline side by side. */
tg_baseline_result tg_job_baseline(const tg_job *job, const char *split, const tg_metrics *model,
                                   const tg_metrics *baseline);
