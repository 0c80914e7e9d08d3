#include "train/tuning.h"

#include <math.h>

enum {
    PRESAMPLING_ROUNDS = 2,
    COUNTED_PER_SLOT = 4,
    LEAST_COUNTED = 1 << 20,
    MOST_PRESAMPLED_STEPS = 256 /* k_max is an average, which this many steps give well enough */
};

int tg_staleness_needed(const tg_stage_times *times)
{
    const double *seconds = times->seconds;
    double period = 0;
    for (int stage = 0; stage < TG_COUNT(times->seconds); stage++) period = fmax(period, seconds[stage]);
    const double hidden = (1 - times->update_share) * seconds[TG_STAGE_TRAIN];
    const double exposed = seconds[TG_STAGE_WRITE_MEMORY] + seconds[TG_STAGE_FETCH_MEMORY] - hidden;
    return exposed > 0 ? (int)fmin(ceil(exposed / period), TG_MOST_AUTO_STALENESS) : 0;
}

static int64_t rows_of(const tg_job *job, tg_feature_kind kind)
{
    return kind == TG_EDGE_FEATURES ? job->data.events : job->data.nodes;
}

static tg_status fill_static_caches(tg_job *job)
{
    tg_arena arena = {0};
    tg_cache counter[TG_FEATURE_KINDS] = {0};
    for (tg_feature_kind kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        const int64_t slots = tg_pipeline_fetcher(job->pipeline, kind)->cache.slots;
        const int64_t counted = tg_min(tg_min(rows_of(job, kind), INT32_MAX / 2),
                                       tg_max(LEAST_COUNTED, COUNTED_PER_SLOT * slots));
        if (slots) tg_cache_create(&counter[kind], TG_CACHE_COUNTER, (tg_row)counted, 0, &arena);
    }
    const tg_status status = tg_comm_agree(job->comm, tg_arena_status(&arena, "pre-sampling"));
    for (int64_t epoch = 1; !status && epoch <= PRESAMPLING_ROUNDS; epoch++) {
        const tg_pass pass = tg_job_training_pass(job, epoch);
        tg_pipeline_presample(job->pipeline, &pass, counter);
    }
    for (tg_feature_kind kind = 0; !status && kind < TG_FEATURE_KINDS; kind++)
        if (counter[kind].slots)
            tg_cache_pin(&tg_pipeline_fetcher(job->pipeline, kind)->cache, &counter[kind]);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_tune_caches(tg_job *job)
{
    const tg_train_settings *s = &job->settings;
    bool any = false;
    for (tg_feature_kind kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        tg_fetcher *fetcher = tg_pipeline_fetcher(job->pipeline, kind);
        const double ratio = s->cache_ratio[kind];
        const tg_status status = tg_comm_agree(
            job->comm, tg_fetcher_add_cache(fetcher, s->cache, ratio, rows_of(job, kind), &job->workspace));
        if (status) return status;
        any |= fetcher->cache.slots > 0;
        if (s->quiet) continue;
        if (fetcher->cache.slots)
            tg_comm_note(job->comm, "%s cache of %s %s features: %s", tg_cache_names[s->cache],
                         tg_count_text(fetcher->cache.slots).text, tg_feature_kind_names[kind],
                         tg_bytes_text((double)tg_table_bytes(&fetcher->cached)).text);
        else if (ratio > 0)
            tg_comm_note(job->comm, "note: --%s-cache-ratio does not apply: %s", tg_feature_kind_names[kind],
                         s->cache == TG_CACHE_NONE ? "--cache is none"
                         : fetcher->capacity       ? "every row is at hand"
                                                   : "there are no such features");
    }
    any = tg_comm_sum(job->comm, any);
    if (!any && s->cache != TG_CACHE_NONE && s->cache != TG_CACHE_LOOKAHEAD)
        tg_comm_note(job->comm, "note: --cache does not apply: nothing needs caching");
    return any && s->cache == TG_CACHE_STATIC ? fill_static_caches(job) : TG_OK;
}

/* Steps from the middle of the training split, since the first ones have few neighbours. */
static tg_pass middle_of_training(const tg_job *job, int64_t steps)
{
    tg_pass pass = tg_job_training_pass(job, 1);
    pass.first_step = tg_max(0, pass.batches->steps - steps) / 2;
    pass.max_steps = steps;
    pass.staleness = 0;
    return pass;
}

void tg_tune_staleness(tg_job *job)
{
    tg_pass pass = middle_of_training(job, TG_MEASURED_STEPS);
    job->measured = tg_pipeline_measure(job->pipeline, &pass);
    if (!job->chooses_staleness) return;

    pass = middle_of_training(job, MOST_PRESAMPLED_STEPS);
    tg_pipeline_presample(job->pipeline, &pass, NULL);
    job->staleness_limit = tg_stale_reads_limit(tg_pipeline_stale_reads(job->pipeline));
    const int64_t limit =
        job->settings.max_staleness >= 0 ? job->settings.max_staleness : job->staleness_limit;
    job->asked_staleness = job->staleness = (int)tg_min(tg_staleness_needed(&job->measured), limit);
}
