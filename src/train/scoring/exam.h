/* How a job's validation and test are held: what each event is scored against, and which figure counts. */
#pragma once

#include "io/candidates.h"
#include "io/figures.h"
#include "models/settings.h"
#include "train/settings.h"
#include "train/stream.h"

typedef enum {
    TG_EXAM_ONE_NEGATIVE,  /* another destination for the same source */
    TG_EXAM_NEGATIVE_PAIR, /* a pair of the past, with a source of its own */
    TG_EXAM_ALL,           /* ranks among every destination */
    TG_EXAM_LISTS,         /* ranks among the data set's candidates */
    TG_EXAM_CLASSES
} tg_exam_kind;

typedef struct {
    tg_exam_kind kind;
    tg_figure figure;
    int64_t negatives; /* the most that an event has */
    int width;         /* candidates of an event in one step, the destination among them */
    bool departs;      /* from the run's own test, which its saved scores then say */

    /* With lists: those of this rank's events after training, which stay in the file. */
    tg_candidate_file *file;
    tg_candidate_list *lists;
    int64_t first_place;
    tg_arena arena;
} tg_exam;

/* Collective, with an agreed status. Refuses negatives that the data set lacks or that don't match its
 * events, and a figure that they don't give. Destroy the zeroed `exam` whatever the status. */
tg_status tg_exam_create(tg_exam *exam, const tg_train_settings *settings, tg_dataset *dataset,
                         const tg_split *split, const tg_stream *stream, const tg_comm *comm);
void tg_exam_destroy(tg_exam *exam);

static inline bool tg_exam_ranks(const tg_exam *exam)
{
    return exam->kind == TG_EXAM_ALL || exam->kind == TG_EXAM_LISTS;
}

static inline bool tg_exam_needs_history(const tg_exam *exam)
{
    return exam->kind == TG_EXAM_ALL || exam->kind == TG_EXAM_NEGATIVE_PAIR;
}

/* Ranking takes an event's negatives a few at a time, so that its memory doesn't grow with their number. This
 * chooses how many, for steps of `events` events on a rank. */
void tg_exam_choose_width(tg_exam *exam, const tg_model_settings *model, int64_t events);
int tg_exam_most_width(const tg_model_settings *model, int64_t events);
