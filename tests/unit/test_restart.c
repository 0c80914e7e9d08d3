/* The forms of --time-limit, and when a job's clock asks for a checkpoint or a stop. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/system.h"
#include "engine/pause.h"
#include "train/timer.h"
#include "unit.h"

static void durations(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double seconds;
    } good[] = {
        {"90", 90},       {"0.5", 0.5},       {"1e-3", 1e-3},        {"45s", 45},       {"90m", 5400},
        {"1.5h", 5400},   {"2d", 172800},     {"5:30", 330},         {"1:00:01", 3601}, {"36:00:00", 129600},
        {"2-12", 216000}, {"1-00:30", 88200}, {"1-01:01:01", 90061}, {"0", 0},          {"UNLIMITED", 0}};
    static const char *const bad[] = {"",   "-5",    "noon",  "nan",       "1:",    ":30",  "1:2:3:4",
                                      "1-", "1:2-3", "1-2-3", "1-2:3:4:5", "1h30m", "1: 2", "3w"};
    double seconds = 0;
    for (int i = 0; i < TG_COUNT(good); i++)
        if (tg_duration_parse(good[i].text, &seconds) || seconds != good[i].seconds)
            fail_msg("'%s' was not read as %g s", good[i].text, good[i].seconds);
    for (int i = 0; i < TG_COUNT(bad); i++)
        if (!tg_duration_parse(bad[i], &seconds)) fail_msg("'%s' was read as %g s", bad[i], seconds);
}

/* Of a job that began `age` seconds ago, and has had a checkpoint that took `saving`. */
static unsigned reasons_of(const char *limit, double minutes, double age, double saving)
{
    const tg_timer_settings settings = {.time_limit = limit, .checkpoint_minutes = minutes};
    tg_timer timer;
    assert_int_equal(tg_timer_start(&timer, &settings, tg_seconds() - age), TG_OK);
    if (saving > 0) tg_timer_saved(&timer, tg_seconds() - saving);
    return tg_timer_reasons(&timer);
}

static void a_job_stops_in_time_for_its_checkpoint(void **state)
{
    (void)state;
    unsetenv("SLURM_JOB_END_TIME");
    assert_int_equal(reasons_of("1h", 0, 3400, 0), 0);
    assert_int_equal(reasons_of("1h", 0, 3550, 0), 1U << TG_TIME_IS_UP);
    assert_int_equal(reasons_of("1h", 0, 3400, 100), 1U << TG_TIME_IS_UP);
    assert_int_equal(reasons_of(NULL, 15, 800, 0), 0);
    assert_int_equal(reasons_of(NULL, 15, 901, 0), 1U << TG_CHECKPOINT_DUE);
    assert_int_equal(reasons_of(NULL, 15, 901, 1), 0);
}

static void set_end(int seconds_from_now)
{
    char text[32];
    snprintf(text, sizeof text, "%lld", (long long)time(NULL) + seconds_from_now);
    setenv("SLURM_JOB_END_TIME", text, 1);
}

static void the_end_of_a_slurm_job_shortens_the_limit(void **state)
{
    (void)state;
    set_end(1000);
    assert_int_equal(reasons_of(NULL, 0, 800, 0), 0);
    assert_int_equal(reasons_of(NULL, 0, 950, 0), 1U << TG_TIME_IS_UP);
    assert_int_equal(reasons_of("1h", 0, 950, 0), 1U << TG_TIME_IS_UP);
    assert_int_equal(reasons_of("0", 0, 950, 0), 0);
    set_end(-1000);
    assert_int_equal(reasons_of(NULL, 0, 950, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(durations),
                                       cmocka_unit_test(a_job_stops_in_time_for_its_checkpoint),
                                       cmocka_unit_test(the_end_of_a_slurm_job_shortens_the_limit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
