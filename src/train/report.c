#include "train/report.h"

#include <stdio.h>

#include "train/tuning.h"

static const double milliseconds = 1e3, percent = 100;

/* The hash partition's last row may belong to no node. */
static int64_t owned_nodes(const tg_partition *partition, int rank)
{
    if (partition->homes) return partition->sizes[rank];
    int64_t count = partition->nodes / partition->parts;
    for (tg_node node = count * partition->parts; node < partition->nodes; node++)
        count += tg_partition_owner(partition, node) == rank;
    return count;
}

static void gather_loads(tg_rank_load *loads, const tg_trainer *t, const tg_pass_result *pass)
{
    tg_rank_load load = {.steps = pass->steps,
                         .nodes = owned_nodes(&t->instance.store.partition, t->instance.data.comm->rank)};
    memcpy(load.stage_seconds, pass->stage_seconds, sizeof load.stage_seconds);
    for (int stage = 0; stage < TG_STAGES; stage++) load.bytes_sent += pass->stage_bytes[stage];
    for (int i = 0; i < TG_HOLDINGS; i++) load.held_bytes += (int64_t)t->instance.store.placement.bytes[i];
    tg_comm_gather_all(t->instance.data.comm, &load, sizeof load, loads);
}

void tg_report_pass(tg_epoch_result *epoch, tg_rank_load *loads, const tg_trainer *t,
                    const tg_pass_result *pass)
{
    const tg_comm *comm = t->instance.data.comm;
    gather_loads(loads, t, pass);
    epoch->loss = pass->loss;
    epoch->steps = pass->steps;
    epoch->product_flops = (double)tg_comm_sum(comm, (uint64_t)pass->flops.of[TG_FLOPS_PRODUCT]);
    epoch->edge_flops = (double)tg_comm_sum(comm, (uint64_t)pass->flops.of[TG_FLOPS_EDGE]);
    epoch->stale_share =
        tg_stale_reads_stale_share(tg_engine_stale_reads(t->instance.engine), t->staleness.in_effect);
    for (int stage = 0; stage < TG_STAGES; stage++) {
        epoch->stage_seconds[stage] = tg_comm_max(comm, pass->stage_seconds[stage]);
        epoch->stage_bytes[stage] = (int64_t)tg_comm_sum(comm, (uint64_t)pass->stage_bytes[stage]);
    }
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        const uint64_t asked = tg_comm_sum(comm, (uint64_t)pass->cacheable[kind]);
        const uint64_t found = tg_comm_sum(comm, (uint64_t)pass->cached[kind]);
        epoch->hit_rate[kind] = asked ? (double)found / (double)asked : -1;
    }
}

static void explain_choice(char *text, size_t size, const tg_trainer *t)
{
    const double *seconds = t->staleness.measured.seconds;
    const int needed = tg_staleness_needed(&t->staleness.measured);
    const int length = snprintf(
        text, size,
        "%s: writing and fetching memory take %.2f ms and training hides %.2f ms, so %d would leave no wait",
        t->staleness.automatic ? "auto" : "as given",
        milliseconds * (seconds[TG_STAGE_WRITE_MEMORY] + seconds[TG_STAGE_FETCH_MEMORY]),
        milliseconds * (1 - t->staleness.measured.update_share) * seconds[TG_STAGE_TRAIN], needed);
    if (t->staleness.automatic && t->staleness.in_effect < needed && (size_t)length < size)
        snprintf(text + length, size - (size_t)length, ", but %.20s allows no more",
                 tg_spell_options(t->settings.max_staleness >= 0 ? "{max-staleness}" : "k_max").text);
}

void tg_report_staleness(tg_results *results, const tg_trainer *t)
{
    const tg_epoch_result *latest = &results->latest;
    tg_staleness_report *report = &results->choice;
    report->limit = t->staleness.automatic ? t->staleness.limit
                                           : tg_stale_reads_limit(tg_engine_stale_reads(t->instance.engine));
    report->automatic = t->staleness.automatic;
    if (!t->instance.model->memory.width) {
        report->limit = 0;
        snprintf(report->reason, sizeof report->reason, "the model has no memory");
        return;
    }
    memcpy(report->measured_seconds, t->staleness.measured.seconds, sizeof t->staleness.measured.seconds);
    if (t->staleness.measured.seconds[TG_STAGE_TRAIN] > 0) {
        explain_choice(report->reason, sizeof report->reason, t);
        return;
    }
    const double waited = percent * latest->stage_seconds[TG_STAGE_WAIT_MEMORY] / latest->train_seconds;
    snprintf(report->reason, sizeof report->reason,
             "as given: training waited for memory %.1f%% of the time, %s", waited,
             t->staleness.in_effect < report->limit ? "which is the most that auto would gain"
                                                    : "and auto would go no higher");
}

void tg_report_note(const tg_results *results, const tg_trainer *t)
{
    const tg_comm *comm = t->instance.data.comm;
    const tg_epoch_result *latest = &results->latest;
    char line[512] = "";
    size_t used = 0;
    double bytes = 0;
    for (int stage = 0; stage < TG_STAGES; stage++) {
        used += (size_t)snprintf(line + used, sizeof line - used, "%s%s %.2f", stage ? ", " : "",
                                 tg_stage_names[stage],
                                 milliseconds * latest->stage_seconds[stage] / (double)latest->steps);
        bytes += (double)latest->stage_bytes[stage];
    }
    tg_comm_note(comm, "ms a step: %s", line);
    if (t->instance.model->memory.width)
        tg_comm_note(comm, "staleness %lld (k_max %d, %.1f%% of reads stale), %s",
                     (long long)results->staleness, results->choice.limit, percent * latest->stale_share,
                     results->choice.reason);
    if (comm->size > 1)
        tg_comm_note(comm, "the ranks exchanged %s a step",
                     tg_bytes_text(bytes / (double)latest->steps).text);
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
        if (latest->hit_rate[kind] >= 0)
            tg_comm_note(comm, "the cache of %s features hit %.1f%%", tg_feature_kind_names[kind],
                         percent * latest->hit_rate[kind]);
}
