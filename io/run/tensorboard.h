/* A run's scalars, in memory and in the event file of RUN/tensorboard. None is collective. */
#pragma once

#include <stdio.h>

#include "base/files.h"

/* Tags that begin with one of these count optimizer steps. Others count epochs, or increments. */
#define TG_STEP_TAGS "step/"
#define TG_SUMMARY_TAGS "summary/"
#define TG_TEST_TAGS "test/" /* those of the best epoch, which may yet change */

enum { TG_TAG_SIZE = 96 };

typedef struct {
    int64_t at; /* the step or the epoch */
    double value;
} tg_point;

typedef struct {
    char tag[TG_TAG_SIZE];
    tg_point *points; /* ascending */
    int64_t count;
} tg_series;

/* Starts zeroed, and ignores what is added until it is opened. */
typedef struct {
    FILE *file;
    tg_path path;
    tg_series *series;
    int count;
    int error; /* the errno of its first failure */
} tg_tensorboard;

/* Takes over an earlier job's scalars up to `steps` and `epochs` (or increments), where this job goes on. It
 * appends to that job's event file, unless this has others too and must be replaced. */
tg_status tg_tensorboard_open(tg_tensorboard *tensorboard, const char *run_folder, int64_t steps,
                              int64_t epochs);
void tg_tensorboard_close(tg_tensorboard *tensorboard);

/* Does nothing if the tag already has a point there or later. */
void tg_tensorboard_add(tg_tensorboard *tensorboard, const char *tag, int64_t at, double value);

/* Hands what was added to the system, so that it outlives the process. A failure sticks. */
tg_status tg_tensorboard_flush(tg_tensorboard *tensorboard);

/* NULL for a tag without points. */
const tg_series *tg_tensorboard_find(const tg_tensorboard *tensorboard, const char *tag);

bool tg_tag_begins(const char *tag, const char *prefix);
bool tg_tag_counts_steps(const char *tag);
