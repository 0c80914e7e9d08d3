/* A timeline in the Trace Event Format, which Perfetto and chrome://tracing open. Not collective. */
#pragma once

#include <stdio.h>

#include "base/files.h"
#include "io/run/results.h"

typedef struct {
    double began, ended; /* seconds */
    int64_t step;        /* in hand, within its pass */
    tg_stage stage;
    bool transfer; /* rows in flight, and not the work of the rank's thread */
} tg_timed_span;

typedef struct {
    FILE *file;
    const char *path;
    tg_path temp;
    int64_t transfers;
} tg_timeline;

/* `path` is borrowed, and replaced at the close. After a failure there is nothing to close. */
tg_status tg_timeline_create(tg_timeline *timeline, const char *path);

/* Ranks come in order, from 0. */
void tg_timeline_add(tg_timeline *timeline, int rank, const tg_timed_span *spans, int64_t count);
tg_status tg_timeline_close(tg_timeline *timeline);

/* Whether a file is one of these. */
bool tg_is_timeline(const char *path);
