/* Tells the client how far long work has come. */
#pragma once

#include "base/types.h"

typedef struct {
    const char *label, *items; /* borrowed; the second is what is counted: "events" */
    double total, earlier;     /* 0 if it isn't known; and how many were done before a resumed pass began */
    bool is_pass;
    double began;
} tg_progress;

tg_progress tg_progress_begin(const char *label, int64_t total, const char *items);
void tg_progress_show(const tg_progress *progress, double done);
void tg_progress_end(void);
