#include "train/timer.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "base/call.h"
#include "base/system.h"
#include "engine/pause.h"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

/* A job stops this share of its time early, up to a minute, besides what steps and checkpoints take. */
static const double notice_share = 0.1;
enum { STEPS_TO_STOP = 3, SAVES_TO_STOP = 2 };

/* M:S, H:M:S, D-H, D-H:M or D-H:M:S. Negative for anything else. */
static double clock_form(const char *text)
{
    static const double units[] = {DAY, HOUR, MINUTE, 1};
    const bool days = strchr(text, '-');
    double fields[TG_COUNT(units)], seconds = 0;
    int count = 0;
    for (char *end = NULL; !end || *end; text = end + 1) {
        if (count == TG_COUNT(units) - !days || *text < '0' || *text > '9') return -1;
        fields[count++] = (double)strtoll(text, &end, 10);
        if (*end && *end != (days && count == 1 ? '-' : ':')) return -1;
    }
    for (int i = 0; i < count; i++) seconds += fields[i] * units[days ? i : TG_COUNT(units) - count + i];
    return seconds;
}

static double unit_form(const char *text)
{
    static const char letters[] = "smhd";
    static const double units[] = {1, MINUTE, HOUR, DAY};
    char *end = NULL;
    const double number = strtod(text, &end);
    const char *letter = *end ? strchr(letters, *end) : letters;
    if (end == text || !letter || (*end && end[1])) return -1;
    return number * units[letter - letters];
}

tg_status tg_duration_parse(const char *text, double *seconds)
{
    *seconds = !strcasecmp(text, "unlimited") || !strcasecmp(text, "infinite") ? 0 : unit_form(text);
    if (*seconds < 0) *seconds = clock_form(text);
    if (*seconds >= 0) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "{time-limit}: '%s' is not a time such as 3600, 90m, 12h, 1:30:00 or 2-12:00", text);
}

/* Infinite outside a job, or in a shell that has outlived one. */
static double left_in_slurm_job(void)
{
    const char *end = getenv("SLURM_JOB_END_TIME");
    const double left = end ? strtod(end, NULL) - (double)time(NULL) : 0;
    return left > 0 ? left : INFINITY;
}

tg_status tg_timer_start(tg_timer *timer, const tg_timer_settings *settings, double began)
{
    double limit = INFINITY;
    const tg_status status = settings->time_limit ? tg_duration_parse(settings->time_limit, &limit) : TG_OK;
    limit = limit > 0 ? fmin(limit, left_in_slurm_job()) : INFINITY;
    *timer = (tg_timer){.began = began,
                        .deadline = began + limit,
                        .notice = fmin(notice_share * limit, MINUTE),
                        .period = settings->checkpoint_minutes * MINUTE,
                        .saved = began};
    return status;
}

void tg_timer_saved(tg_timer *timer, double began)
{
    timer->saved = timer->asked = tg_seconds();
    timer->longest_save = fmax(timer->longest_save, timer->saved - began);
}

unsigned tg_timer_reasons(tg_timer *timer)
{
    const double now = tg_seconds();
    if (timer->asked > 0) timer->latest_step = now - timer->asked;
    timer->asked = now;
    const double needed =
        timer->notice + STEPS_TO_STOP * timer->latest_step + SAVES_TO_STOP * timer->longest_save;
    const bool holds[TG_REASONS] = {[TG_CHECKPOINT_DUE] =
                                        timer->period > 0 && now - timer->saved >= timer->period,
                                    [TG_TIME_IS_UP] = now + needed >= timer->deadline,
                                    [TG_CANCELLED] = tg_call_cancellation() != NULL};
    unsigned reasons = 0;
    for (int reason = 0; reason < TG_REASONS; reason++) reasons |= (unsigned)holds[reason] << reason;
    return reasons;
}
