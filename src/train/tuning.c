#include "train/tuning.h"

#include <math.h>

enum { MOST_PRESAMPLED_STEPS = 256 }; /* k_max is an average, which this many steps give well enough */

int tg_staleness_needed(const tg_stage_times *times)
{
    const double *seconds = times->seconds;
    double period = 0;
    for (int stage = 0; stage < TG_COUNT(times->seconds); stage++) period = fmax(period, seconds[stage]);
    const double hidden = (1 - times->update_share) * seconds[TG_STAGE_TRAIN];
    const double exposed = seconds[TG_STAGE_WRITE_MEMORY] + seconds[TG_STAGE_FETCH_MEMORY] - hidden;
    return exposed > 0 ? (int)fmin(ceil(exposed / period), TG_MOST_AUTO_STALENESS) : 0;
}

/* Steps from the middle of the training split, since the first ones have few neighbours. */
static tg_pass middle_of_training(tg_trainer *t, int64_t steps)
{
    tg_pass pass = tg_trainer_pass(t, 1, "measuring");
    pass.first_step = tg_max(0, pass.batches->steps - steps) / 2;
    pass.max_steps = steps;
    pass.staleness = 0;
    return pass;
}

static tg_status choose(tg_trainer *t)
{
    tg_engine *engine = t->instance.engine;
    tg_staleness *staleness = &t->staleness;
    const tg_pass pass = middle_of_training(t, MOST_PRESAMPLED_STEPS);
    const tg_status status = tg_engine_presample(engine, &pass, NULL, NULL);
    staleness->limit = tg_stale_reads_limit(tg_engine_stale_reads(engine));
    const int64_t limit = t->settings.max_staleness >= 0 ? t->settings.max_staleness : staleness->limit;
    staleness->asked = staleness->in_effect = (int)tg_min(tg_staleness_needed(&staleness->measured), limit);
    return status;
}

/* The host doesn't see a GPU wait for memory, so there only a measurement can say what a staleness would
 * gain. */
tg_status tg_tune_staleness(tg_trainer *t)
{
    const tg_instance *in = &t->instance;
    if (!in->store.memory.width || (!t->staleness.automatic && !in->backend->ship)) return TG_OK;
    const tg_pass pass = middle_of_training(t, TG_MEASURED_STEPS);
    tg_status status = tg_engine_measure(in->engine, &pass, &t->staleness.measured);
    if (!status && t->staleness.automatic) status = choose(t);
    tg_table_clear(tg_store_memory_for(&in->store, pass.batches).table, in->backend);
    return status ? status : tg_trainer_start(t);
}
