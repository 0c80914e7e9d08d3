/* How far long work has come, on standard error: a bar on a terminal, a plain line now and then in a log. The
 * process has one display, which shows nothing until it has been set up. */
#pragma once

#include "base/types.h"

typedef enum { TG_PROGRESS_AUTO, TG_PROGRESS_BAR, TG_PROGRESS_LINES, TG_PROGRESS_NONE } tg_progress_style;
extern const char *const tg_progress_names[];

/* For the rank that prints. One that a launcher `started` asks for that one's terminal. */
void tg_progress_set_style(tg_progress_style style, bool started);

typedef struct {
    char label[48];
    const char *items;     /* what is counted: "events" */
    double total, earlier; /* 0 if it isn't known; and how many were done before a resumed pass began */
    bool at_once;          /* a bar doesn't wait to see whether the work is long */
    double began;
} tg_progress;

tg_progress tg_progress_begin(const char *label, int64_t total, const char *items);
void tg_progress_show(const tg_progress *progress, double done);

/* Erases the bar, if one is there. */
void tg_progress_clear(void);
