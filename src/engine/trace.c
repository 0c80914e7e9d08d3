#include "engine/trace.h"

#include "base/system.h"

enum { MOST_SPANS = 1 << 20 };
static const double shortest_span = 20e-6;

tg_status tg_trace_start(tg_trace *trace, const tg_comm *comm)
{
    trace->spans = tg_arena_take(&trace->arena, 2 * (int64_t)MOST_SPANS,
                                 sizeof *trace->spans); /* half for another rank's */
    const tg_status status = tg_comm_agree(comm, tg_arena_status(&trace->arena, "the trace"));
    trace->origin = tg_seconds();
    return status;
}

static void add(tg_trace *trace, tg_timed_span span)
{
    trace->full = trace->count == MOST_SPANS;
    if (!trace->full) trace->spans[trace->count++] = span;
}

void tg_trace_thread(tg_trace *trace, tg_stage stage, int64_t step, double began, double ended)
{
    if (!trace->spans || trace->full) return;
    const tg_timed_span span = {began - trace->origin, ended - trace->origin, step, stage, false};
    tg_timed_span *last = trace->last_on_thread ? &trace->spans[trace->last_on_thread - 1] : NULL;
    if (last && last->ended == span.began &&
        (ended - began < shortest_span || (last->stage == stage && last->step == step))) {
        last->ended = span.ended;
        return;
    }
    add(trace, span);
    trace->last_on_thread = trace->count;
}

void tg_trace_transfer(tg_trace *trace, tg_stage stage, int64_t step, double began, double ended)
{
    if (trace->spans && ended > began)
        add(trace, (tg_timed_span){began - trace->origin, ended - trace->origin, step, stage, true});
}

tg_status tg_trace_write(tg_trace *trace, const char *path, const tg_comm *comm)
{
    const int64_t own = trace->count;
    if (tg_comm_sum(comm, trace->full))
        tg_comm_note(comm, "note: the trace ends early, at %d spans of one rank", MOST_SPANS);
    tg_timeline timeline;
    const tg_status status = tg_comm_agree(comm, comm->rank ? TG_OK : tg_timeline_create(&timeline, path));
    if (status) return status;
    for (int rank = 0; rank < comm->size; rank++) {
        if (comm->rank && comm->rank != rank) continue;
        int64_t count = own;
        tg_timed_span *spans = comm->rank || !rank ? trace->spans : trace->spans + MOST_SPANS;
        tg_comm_hand_in(comm, rank, &count, sizeof count);
        tg_comm_hand_in(comm, rank, spans, (size_t)count * sizeof *spans);
        if (!comm->rank) tg_timeline_add(&timeline, rank, spans, count);
    }
    return tg_comm_agree(comm, comm->rank ? TG_OK : tg_timeline_close(&timeline));
}

void tg_trace_destroy(tg_trace *trace)
{
    tg_arena_release(&trace->arena);
}
