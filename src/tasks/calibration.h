/* What turns a classifier's logits into those of calibrated probabilities: one slope, and a bias for each
 * class (Platt, 1999; Guo et al., ICML 2017). It starts as what undoes the class weights of the loss, goes
 * back to that in each epoch, and each validation fits it from there. A stream adjusts it in each increment.
 * Also what else validation decides: the direction of the baseline. For a model of values, it gives the
 * output the label's unit.
 *
 * Under a delay, the last labels of validation become known only during the test. So it has *stages*, each of
 * which is fitted to more of them, and holds for the queries that may know those. */
#pragma once

#include "tasks/metrics.h"
#include "tasks/regression.h"

enum { TG_CALIBRATION_STAGES = 8 };

/* Zeroed, it is that of a model of links, and nothing below has an effect. */
typedef struct {
    int classes;
    bool enabled;  /* else logits stay as they are */
    double *terms; /* the slope, and then the biases */
    double *start; /* the biases that it starts with */
    int stages;    /* after that of `terms`: none, or all */
    double *later; /* by stage: the time since the first event after which it holds, and then its terms */
    double degree_sign; /* 1 if the baseline takes a high degree for a sign of the second class, else -1 */
    tg_regression regression; /* which its owner creates afterwards */
} tg_calibration;

/* Not collective. Takes its memory from `arena`. */
tg_status tg_calibration_create(tg_calibration *calibration, const tg_data *data, bool enabled,
                                tg_arena *arena);

void tg_calibration_reset(tg_calibration *calibration);

/* The end of the events whose labels a stage is fitted to. */
tg_event tg_calibration_stage_end(const tg_data *data, int stage);

/* These borrow from it, and have the terms of one stage: by its number, and for a query at that time. */
tg_calibration tg_calibration_stage(const tg_calibration *calibration, int stage);
tg_calibration tg_calibration_at(const tg_calibration *calibration, tg_clock clock, tg_time time);

/* Keeps only the terms that hold at that time, for weights that are about to change. */
void tg_calibration_drop_stages(tg_calibration *calibration, tg_clock clock, tg_time time);

/* Collective, with an agreed status. Fits it to a sample of the ranks' consecutive records of a true class
 * and raw logits, by maximum likelihood under a weak prior. The slope stays positive, so the order of two
 * classes' scores never changes. */
tg_status tg_calibration_fit(tg_calibration *calibration, tg_records records, const tg_comm *comm);

/* The same from where it stands, under a stronger prior: for a few records of weights that have moved a
 * little. */
tg_status tg_calibration_adjust(tg_calibration *calibration, tg_records records, const tg_comm *comm);

void tg_calibration_apply(const tg_calibration *calibration, float *logits);

/* The factor of each logit in that. */
double tg_calibration_slope(const tg_calibration *calibration);

/* Collective. Write /calibration, and read it if it is there; and the regression's part. */
void tg_calibration_save(const tg_calibration *calibration, tg_checkpoint *file);
tg_status tg_calibration_load(tg_calibration *calibration, tg_checkpoint *file, const tg_comm *comm);

/* Not collective. Puts it into a checkpoint that was written before its validation. */
tg_status tg_calibration_amend(const tg_calibration *calibration, const char *path);
