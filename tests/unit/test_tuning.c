/* The staleness that `auto` asks for, on examples worked by hand. */
#include "train/tuning.h"
#include "unit.h"

static void the_least_staleness_that_leaves_no_wait(void **state)
{
    (void)state;
    static const struct {
        tg_stage_times times; /* sample, features, fetch, train, write; and the update's share of training */
        int needed;
    } examples[] = {
        {{{0, 0, 0, 0, 0}, 0}, 0},
        {{{1, 1, 2, 8, 2}, 0.25}, 0},   /* 4 of fetch and write, behind the 6 that follow the update */
        {{{1, 1, 3, 8, 3}, 0.25}, 0},   /* just hidden */
        {{{1, 1, 3, 8, 3.5}, 0.25}, 1}, /* just not */
        {{{1, 1, 3, 8, 3}, 0.5}, 1},    /* a later write hides less */
        {{{1, 1, 7, 8, 7}, 0.25}, 1},   /* 8 exposed is one period */
        {{{1, 1, 8, 8, 7}, 0.25}, 2},   /* 9 is more */
        {{{9, 1, 8, 8, 7}, 0.25}, 1},   /* unless sampling sets the period */
        {{{1, 9, 8, 8, 7}, 0.25}, 1},   /* or features do */
        {{{1, 1, 99, 8, 6}, 0.25}, 1},  /* a slow fetch is its own period */
        {{{1, 1, 99, 8, 99}, 1}, 2},    /* the most there can be */
    };
    for (int i = 0; i < TG_COUNT(examples); i++) {
        const int found = tg_staleness_needed(&examples[i].times);
        if (found != examples[i].needed)
            fail_msg("example %d needs %d, not %d", i, examples[i].needed, found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_least_staleness_that_leaves_no_wait)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
