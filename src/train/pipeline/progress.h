/* How far a pass has come, on standard error: a bar on a terminal, a plain line now and then in a log. */
#pragma once

#include "comm/comm.h"

typedef enum { TG_PROGRESS_AUTO, TG_PROGRESS_BAR, TG_PROGRESS_LINES, TG_PROGRESS_NONE } tg_progress_style;
extern const char *const tg_progress_names[];

typedef struct {
    tg_progress_style style;
    int columns;
    char label[48];
    int64_t total, earlier; /* events; the latter were done before a resumed pass began */
    double began, shown;
    bool drawn;
} tg_progress;

/* Only rank 0 shows anything. */
tg_progress tg_progress_for(tg_progress_style style, const tg_comm *comm);

void tg_progress_begin(tg_progress *progress, const char *label, int64_t events);
void tg_progress_show(tg_progress *progress, int64_t events_done);
void tg_progress_end(tg_progress *progress);
