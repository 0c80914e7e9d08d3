#include "train/schedule.h"

#include <float.h>
#include <math.h>

#include "base/text.h"
#include "nn/optimizer.h"

const char *const tg_schedule_names[] = {
    "constant", "linear", "cosine", "cosine-restarts", "polynomial", "step", "exponential", "plateau", NULL};

tg_status tg_optimizing_check(const tg_optimizing_settings *s)
{
    if (s->warmup > 1 && s->warmup != floor(s->warmup))
        return tg_fail(TG_BAD_INPUT, "{warmup}: %s is neither a share below 1 nor a whole number of steps",
                       tg_real_text(s->warmup).text);
    if (s->nesterov && s->optimizer == TG_SGD && s->momentum == 0)
        return tg_fail(TG_BAD_INPUT, "{nesterov} needs a {momentum}, 0.9 say");
    if (s->schedule != TG_SCHEDULE_CONSTANT && s->min_rate > s->rate)
        return tg_fail(TG_BAD_INPUT, "{min-lr} %s is above {lr} %s", tg_real_text(s->min_rate).text,
                       tg_real_text(s->rate).text);
    return TG_OK;
}

static bool takes_momentum(const tg_optimizing_settings *s)
{
    return s->optimizer == TG_SGD || s->optimizer == TG_RMSPROP;
}

tg_optimizer tg_optimizer_of(const tg_optimizing_settings *s)
{
    const bool decoupled = s->optimizer == TG_ADAMW;
    const float decay = (float)(s->weight_decay >= 0 ? s->weight_decay : decoupled ? 0.01 : 0);
    return (tg_optimizer){s->optimizer,
                          {.momentum = takes_momentum(s) ? (float)s->momentum : 0,
                           .nesterov = s->nesterov && s->optimizer == TG_SGD,
                           .penalty = decoupled ? 0 : decay,
                           .shrinkage = decoupled ? decay : 0,
                           .clip_norm = (float)s->clip_norm}};
}

/* ---- Schedules ---- */

static double given_or(double given, double fallback)
{
    return given > 0 ? given : fallback;
}

static int64_t plateau_patience(const tg_optimizing_settings *s)
{
    return s->plateau_patience >= 0 ? s->plateau_patience : 2;
}

void tg_schedule_update(tg_schedule_state *state, const tg_optimizing_settings *s, double metric)
{
    const double least_gain = 1e-4; /* as a share of the best metric */
    if (!state->epochs++) state->best = -DBL_MAX / 2;
    if (metric > state->best + least_gain * fabs(state->best)) {
        state->best = metric;
        state->bad_epochs = 0;
    } else if (++state->bad_epochs > plateau_patience(s)) {
        state->reductions++;
        state->bad_epochs = 0;
    }
}

static int64_t all_steps(const tg_schedule *schedule)
{
    return schedule->settings->schedule_steps ? schedule->settings->schedule_steps : schedule->steps;
}

static int64_t warmup_steps(const tg_schedule *schedule)
{
    const double warmup = schedule->settings->warmup;
    return (int64_t)(warmup < 1 ? ceil(warmup * (double)all_steps(schedule)) : warmup);
}

/* How much is left of the way from `lr` down to `min-lr`, `done` steps into the `span` after the warm-up. */
static double share_left(const tg_optimizing_settings *s, double done, double span)
{
    if (done >= span) return 0;
    if (s->schedule == TG_SCHEDULE_LINEAR) return 1 - done / span;
    if (s->schedule == TG_SCHEDULE_POLYNOMIAL) return pow(1 - done / span, given_or(s->power, 1));
    const double cycles = s->schedule == TG_SCHEDULE_COSINE ? 1 : given_or((double)s->cycles, 3);
    return (1 + cos(M_PI * fmod(cycles * done, span) / span)) / 2;
}

static double decay_factor(const tg_optimizing_settings *s)
{
    return given_or(s->decay_factor, s->schedule == TG_SCHEDULE_EXPONENTIAL ? 0.9 : 0.1);
}

/* How often the rate has been multiplied by `decay-factor`, `done` steps after the warm-up. */
static double decays(const tg_schedule *schedule, double done)
{
    const tg_optimizing_settings *s = schedule->settings;
    const double epoch = (double)tg_max(1, schedule->epoch_steps);
    if (s->schedule == TG_SCHEDULE_PLATEAU) return (double)schedule->state.reductions;
    if (s->schedule == TG_SCHEDULE_EXPONENTIAL) return done / (given_or(s->decay_every, 1) * epoch);
    return floor(done / fmax(1, round(given_or(s->decay_every, 10) * epoch)));
}

double tg_schedule_rate(const tg_schedule *schedule, int64_t taken)
{
    const tg_optimizing_settings *s = schedule->settings;
    const int64_t warmup = warmup_steps(schedule);
    if (taken < warmup) return s->rate * (double)taken / (double)warmup;
    const double done = (double)(taken - warmup), span = (double)(all_steps(schedule) - warmup);
    if (s->schedule == TG_SCHEDULE_CONSTANT) return s->rate;
    if (s->schedule < TG_SCHEDULE_STEP)
        return s->min_rate + (s->rate - s->min_rate) * share_left(s, done, span);
    return fmax(s->min_rate, s->rate * pow(decay_factor(s), decays(schedule, done)));
}

double tg_schedule_epochs_until(const tg_optimizing_settings *s, double share)
{
    const bool falls = s->schedule == TG_SCHEDULE_EXPONENTIAL && decay_factor(s) < 1;
    if (!falls || s->warmup >= 1 || s->min_rate > share * s->rate) return INFINITY;
    return given_or(s->decay_every, 1) * log(share) / log(decay_factor(s)) / (1 - fmax(0, s->warmup));
}

void tg_schedule_fill(const void *context, int64_t taken, tg_step *step)
{
    const tg_schedule *schedule = context;
    step->rate = (float)tg_schedule_rate(schedule, taken);
    step->first_correction = (float)(1 - pow(TG_ADAM_FIRST_DECAY, (double)(taken + 1)));
    step->second_correction = (float)(1 - pow(TG_ADAM_SECOND_DECAY, (double)(taken + 1)));
    step->descent = tg_optimizer_of(schedule->settings).descent;
}

/* ---- Advice ---- */

static void note_unused(const tg_optimizing_settings *s, const tg_comm *comm)
{
    const int kind = s->schedule;
    const bool spans_the_run = kind > TG_SCHEDULE_CONSTANT && kind < TG_SCHEDULE_STEP;
    const struct {
        const char *name;
        bool unused, of_optimizer;
    } options[] = {
        {"momentum", s->momentum > 0 && !takes_momentum(s), true},
        {"nesterov", s->nesterov && s->optimizer != TG_SGD, true},
        {"schedule-steps", s->schedule_steps && !spans_the_run && !(s->warmup > 0 && s->warmup < 1), false},
        {"min-lr", s->min_rate > 0 && kind == TG_SCHEDULE_CONSTANT, false},
        {"cycles", s->cycles && kind != TG_SCHEDULE_COSINE_RESTARTS, false},
        {"power", s->power > 0 && kind != TG_SCHEDULE_POLYNOMIAL, false},
        {"decay-factor", s->decay_factor > 0 && kind < TG_SCHEDULE_STEP, false},
        {"decay-every", s->decay_every > 0 && kind != TG_SCHEDULE_STEP && kind != TG_SCHEDULE_EXPONENTIAL,
         false},
        {"plateau-patience", s->plateau_patience >= 0 && kind != TG_SCHEDULE_PLATEAU, false}};
    for (int i = 0; i < TG_COUNT(options); i++)
        if (options[i].unused)
            tg_comm_note(comm, "note: {%s} does not apply to {%s} %s", options[i].name,
                         options[i].of_optimizer ? "optimizer" : "schedule",
                         options[i].of_optimizer ? tg_optimizer_names[s->optimizer]
                                                 : tg_schedule_names[kind]);
}

void tg_schedule_advise(const tg_schedule *schedule, int64_t patience, const tg_comm *comm)
{
    const tg_optimizing_settings *s = schedule->settings;
    note_unused(s, comm);
    if (warmup_steps(schedule) >= tg_max(1, schedule->steps))
        tg_comm_note(comm,
                     "warning: the warm-up takes %lld steps and the run has %lld, so it never reaches {lr}",
                     (long long)warmup_steps(schedule), (long long)schedule->steps);
    if (s->schedule == TG_SCHEDULE_PLATEAU && patience && patience <= plateau_patience(s) + 1)
        tg_comm_note(
            comm,
            "warning: {patience} %lld ends the run before a plateau lowers the rate; raise it to %lld, "
            "or lower {plateau-patience}",
            (long long)patience, (long long)plateau_patience(s) + 2);
}
