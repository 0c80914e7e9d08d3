/* How many threads a team uses beside other processes, on a simulated clock. */
#include "cpu/contention.h"
#include "unit.h"

static int64_t preemptions;

static int64_t count_preemptions(void)
{
    return preemptions;
}

/* Runs for a minute on so many free cores. A team that has more threads loses half its time; a `sleepy` one
 * too, but by its own choice. Returns the share of that minute with `wanted` threads. */
static double share_with(tg_contention *c, double *now, int cores, bool sleepy, int wanted)
{
    enum { STEPS = 6000 };
    const double step = 0.01;
    int count = 0;
    for (int i = 0; i < STEPS; i++) {
        const bool is_preempted = c->threads > cores;
        count += c->threads == wanted;
        preemptions += is_preempted;
        tg_contention_note(c, *now += step, step, is_preempted || sleepy ? step / 2 : step,
                           count_preemptions);
    }
    return (double)count / STEPS;
}

static void a_team_gives_way_and_comes_back(void **state)
{
    (void)state;
    double now = 0;
    tg_contention two = tg_contention_of(2), sixteen = tg_contention_of(16);
    assert_true(share_with(&two, &now, 2, false, 2) == 1);
    assert_true(share_with(&two, &now, 1, false, 1) > 0.97);
    assert_true(share_with(&two, &now, 2, false, 2) > 0.94);
    assert_true(share_with(&two, &now, 2, true, 2) == 1);
    assert_true(share_with(&sixteen, &now, 13, false, 12) > 0.97);
    assert_true(share_with(&two, &now, 0, false, 1) > 0.97);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_team_gives_way_and_comes_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
