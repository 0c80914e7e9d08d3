#include "train/protocol.h"

#include <math.h>

#include "models/settings.h"
#include "train/stream.h"

const char *const tg_protocol_names[] = {
    [TG_PROTOCOL_MSPIPE] = "mspipe", [TG_PROTOCOL_TGL] = "tgl", [TG_PROTOCOL_DYGLIB] = "dyglib", NULL};

static const struct {
    tg_negatives negatives;
    int batch;
    bool per_rank; /* the batch is each rank's, and the rate grows with the root of their number */
    double holdout;
} protocols[] = {[TG_PROTOCOL_MSPIPE] = {TG_NEGATIVES_NODES, 600, true, -1},
                 [TG_PROTOCOL_TGL] = {TG_NEGATIVES_NODES, 600, false, -1},
                 [TG_PROTOCOL_DYGLIB] = {TG_NEGATIVES_RANDOM, 200, false, 0.1}};

void tg_protocol_choose(tg_train_settings *s, bool encodes_time)
{
    if (s->protocol < 0) return;
    if (s->negatives < 0 && s->task == TG_TASK_LINK) s->negatives = protocols[s->protocol].negatives;
    if (s->time_encoding < 0 && encodes_time) s->time_encoding = TG_TIME_LEARNED;
    if (s->holdout < 0) s->holdout = protocols[s->protocol].holdout;
    if (!s->batch_size && !s->batch_per_rank)
        *(protocols[s->protocol].per_rank ? &s->batch_per_rank : &s->batch_size) =
            protocols[s->protocol].batch;
}

void tg_protocol_finish(tg_train_settings *s, int ranks, const tg_comm *comm)
{
    if (s->protocol < 0) return;
    if (protocols[s->protocol].per_rank && s->optimizing.rate > 0) s->optimizing.rate *= sqrt(ranks);
    if (!comm) return;
    tg_comm_note(
        comm,
        "protocol %s: negatives %s, time encoding %s, steps of %lld events, rate %g, %g%% of nodes held out",
        tg_protocol_names[s->protocol], s->negatives < 0 ? "none" : tg_negatives_names[s->negatives],
        s->time_encoding < 0 ? "none" : tg_time_encoding_names[s->time_encoding], (long long)s->batch_size,
        fmax(0, s->optimizing.rate), 100 * fmax(0, s->holdout));
}

void tg_protocol_keep_rate(tg_train_settings *s, double rate, const tg_comm *comm)
{
    if (s->protocol < 0 || !protocols[s->protocol].per_rank || s->optimizing.rate <= 0 ||
        s->optimizing.rate == rate)
        return;
    const double ranks = comm->size * pow(rate / s->optimizing.rate, 2);
    if (round(ranks) < 1 || fabs(ranks / round(ranks) - 1) > 1e-9) return;
    tg_comm_note(comm, "note: the run keeps its rate of %g, which this --lr gives on %.0f ranks", rate,
                 ranks);
    s->optimizing.rate = rate;
}
