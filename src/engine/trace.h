/* Records what a rank does and when, for `trace`. A zeroed trace records nothing. */
#pragma once

#include "base/arena.h"
#include "comm/comm.h"
#include "io/report/timeline.h"

typedef struct {
    tg_timed_span *spans;
    int64_t count;
    int64_t last_on_thread; /* the latest span that isn't a transfer, plus one */
    bool full;
    double origin;
    tg_arena arena;
} tg_trace;

/* Collective, with an agreed status. The ranks' clocks are set to zero together. */
tg_status tg_trace_start(tg_trace *trace, const tg_comm *comm);

/* Times are tg_seconds. A span of the thread that is too short to see goes to the one before. */
void tg_trace_thread(tg_trace *trace, tg_stage stage, int64_t step, double began, double ended);
void tg_trace_transfer(tg_trace *trace, tg_stage stage, int64_t step, double began, double ended);

/* Collective, with an agreed status. Writes all ranks' spans so far to one file. */
tg_status tg_trace_write(tg_trace *trace, const char *path, const tg_comm *comm);
void tg_trace_destroy(tg_trace *trace);
