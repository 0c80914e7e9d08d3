/* Times, names, and the distribution of events to ranks. */
#include <float.h>

#include "base/logarithm.h"
#include "base/names.h"
#include "base/random.h"
#include "data/local_events.h"
#include "unit.h"

static void integer_times_keep_every_nanosecond(void **state)
{
    (void)state;
    static const int64_t stamps[] = {
        INT64_MIN,           -1,       0, 1700000000, 1700000001, 1700000002, 1700000000000000000,
        1700000000000000001, INT64_MAX};
    for (int first = 0; first < TG_COUNT(stamps); first++) {
        const tg_clock clock = tg_clock_starting_at((tg_stamp){.integer = stamps[first]}, true);
        tg_time before = 0;
        for (int i = first; i < TG_COUNT(stamps); i++) {
            const tg_time time = tg_clock_time(clock, (tg_stamp){.integer = stamps[i]});
            const double gap = i == first ? 0 : (double)((uint64_t)stamps[i] - (uint64_t)stamps[i - 1]);
            assert_true(i == first ? time == 0 : time > before);
            assert_int_equal(tg_clock_stamp(clock, time).integer, stamps[i]);
            assert_near(tg_clock_gap(clock, time, before), gap, 0, "a gap");
            assert_near(tg_clock_gap(clock, before, time), -gap, 0, "a gap backwards");
            before = time;
        }
    }
}

static void real_times_keep_every_fraction(void **state)
{
    (void)state;
    static const double stamps[] = {-DBL_MAX, -2.5,       -DBL_TRUE_MIN,     0,          DBL_TRUE_MIN,
                                    0.1,      1700000000, 1700000000.000001, 1700000001, DBL_MAX};
    for (int first = 0; first < TG_COUNT(stamps); first++) {
        const tg_clock clock = tg_clock_starting_at((tg_stamp){.real = stamps[first]}, false);
        tg_time before = 0;
        for (int i = first; i < TG_COUNT(stamps); i++) {
            const tg_time time = tg_clock_time(clock, (tg_stamp){.real = stamps[i]});
            assert_true(i == first ? time == 0 : time > before);
            assert_near(tg_clock_stamp(clock, time).real, stamps[i], 0, "a stamp");
            assert_near(tg_clock_gap(clock, time, before), i == first ? 0 : stamps[i] - stamps[i - 1], 0,
                        "a gap");
            before = time;
        }
    }
}

static void both_zeros_are_one_time(void **state)
{
    (void)state;
    const tg_clock clock = tg_clock_starting_at((tg_stamp){.real = -1}, false);
    assert_int_equal(tg_clock_time(clock, (tg_stamp){.real = -0.0}),
                     tg_clock_time(clock, (tg_stamp){.real = 0.0}));
}

static const char *const names[] = {"batch-size", "batch-per-rank", "seed", NULL};

static void case_and_separators_do_not_count(void **state)
{
    (void)state;
    int index = -1;
    assert_ok(tg_names_find(names, "Batch_PerRank", "flag", &index));
    assert_int_equal(index, 1);
    assert_false(tg_names_equal("seed", "seeds"));
    assert_false(tg_names_equal("seed", ""));
}

static void an_unknown_name_gets_the_choices_and_the_nearest(void **state)
{
    (void)state;
    int index = -1;
    assert_int_equal(tg_names_find(names, "bacth-size", "flag", &index), TG_BAD_INPUT);
    assert_string_equal(
        tg_message(),
        "flag: 'bacth-size' is not one of batch-size, batch-per-rank, seed; did you mean batch-size?");
    assert_int_equal(tg_names_find(names, "x\033y", "flag", &index), TG_BAD_INPUT);
    assert_string_equal(tg_message(), "flag: 'x?y' is not one of batch-size, batch-per-rank, seed");
    assert_int_equal(index, -1);
}

/* Each list of choices, with names that must resolve to its first, second, ... one. */
static void libraries_names_resolve(void **state)
{
    (void)state;
    static const struct {
        const char *choices[9], *typed[8];
    } lists[] = {{{"relu", "leaky-relu", "elu", "gelu", "silu"},
                  {"ReLU", "LeakyReLU", "ELU", "GELUActivation", "Swish"}},
                 {{"lru", "lfu", "none"}, {"LRUCache", "lfu_policy", "None"}},
                 {{"adam", "adamw", "rmsprop"}, {"AdamOptimizer", "AdamW", "RMSProp"}},
                 {{"layer", "rms", "none"}, {"LayerNorm", "RMSNorm", "Identity"}},
                 {{"mean", "lstm", "sum", "max", "pool"},
                  {"MeanAggregation", "LSTMAggregator", "add", "MaxAggregation", "MaxPoolAggregator"}},
                 {{"graphsage", "gat", "tgat"}, {"SAGE", "GATConv", "TGAT"}},
                 {{"graphsage"}, {"GraphSAGE"}},
                 {{"cosine", "cosine-restarts", "step", "plateau", "linear"},
                  {"CosineWithWarmupLR", "CosineWithWarmupRestartsLR", "StepLR", "ReduceLROnPlateau",
                   "linear_schedule_with_warmup"}},
                 {{"cosine", "cosine-restarts", "polynomial"},
                  {"CosineAnnealingLR", "CosineAnnealingWarmRestarts", "PolynomialLR"}},
                 {{"layer", "layer-norm", "add", "sum"}, {"layer", "LayerNorm", "add", "sum"}}};
    for (int list = 0; list < TG_COUNT(lists); list++)
        for (int i = 0, index = -1; lists[list].typed[i]; i++) {
            assert_ok(tg_names_find(lists[list].choices, lists[list].typed[i], "choice", &index));
            assert_int_equal(index, i);
        }
}

static void a_wrong_name_is_only_near(void **state)
{
    (void)state;
    static const char *const choices[] = {"layer", "rms", "elu", "relu", "silu", "cosine", NULL};
    static const char *const cases[][2] = {{"CosinLR", "; did you mean cosine?"},
                                           {"swsh", "; did you mean silu?"},
                                           {"rleu", "; did you mean relu?"},
                                           {"coswave", "; the nearest is cosine"},
                                           {"BatchNorm", "; the nearest is"},
                                           {"Norm", "is not one of"},
                                           {"-", "is not one of"},
                                           {"add", "is not one of"}};
    for (int i = 0, index = -1; i < TG_COUNT(cases); i++) {
        assert_int_equal(tg_names_find(choices, cases[i][0], "choice", &index), TG_BAD_INPUT);
        if (!strstr(tg_message(), cases[i][1])) fail_msg("%s", tg_message());
    }
}

static void long_names_and_lists_stay_in_bounds(void **state)
{
    (void)state;
    char name[300] = "", text[14];
    memset(name, 's', sizeof name - 1);
    assert_null(tg_names_nearest(names, name));
    tg_names_join(names, "|", text, sizeof text);
    assert_string_equal(text, "batch-size|ba");
}

static void check_scatter(tg_distribution distribution)
{
    int64_t place = 0;
    for (tg_event event = 0; event < 1201; event++) {
        assert_int_equal(tg_local_count_before(distribution, event), place);
        assert_int_equal(tg_local_count_before(distribution, event + distribution.block * distribution.ranks),
                         place + distribution.block);
        if (event / distribution.block % distribution.ranks == distribution.rank)
            assert_int_equal(tg_global_event(distribution, place++), event);
    }
    const int64_t far = (int64_t)1 << 40;
    assert_int_equal(tg_local_count_before(distribution, tg_global_event(distribution, far)), far);
}

static void groups_of_ranks_take_the_sliced_events(void **state)
{
    (void)state;
    static const tg_event cuts[] = {0, 0, 41, 100};
    int64_t places[6] = {0};
    for (tg_event event = 0; event < 150; event++) {
        const int rank = tg_rank_of_event((tg_distribution){5, 0, 6, 3, cuts, 4}, event);
        const tg_distribution own = {5, rank, 6, 3, cuts, 4};
        if (event < cuts[3]) assert_int_equal(rank / 2, event < cuts[2] ? 1 : 2);
        assert_int_equal(tg_local_count_before(own, event), places[rank]);
        assert_int_equal(tg_global_event(own, places[rank]++), event);
    }
}

static void a_step_gives_each_rank_one_run_wherever_it_begins(void **state)
{
    (void)state;
    static const int64_t runs[] = {1, 7, 200, 2000};
    for (int i = 0; i < TG_COUNT(runs); i++)
        for (int ranks = 1; ranks <= 4; ranks++)
            for (int rank = 0; rank < ranks; rank++)
                check_scatter((tg_distribution){runs[i], rank, .ranks = ranks});
}

static void the_logarithm_is_the_library_s(void **state)
{
    (void)state;
    assert_near(tg_logarithm(1), 0, 0, "the logarithm of 1");
    for (int i = -3000; i <= 3000; i++) {
        const double x = i % 2 ? pow(1.25, i) : 1 + i / 3001.0;
        assert_near(tg_logarithm(x), log(x), 2e-14 * fmax(1, fabs(log(x))), "a logarithm");
    }
}

/* The known answers that Philox's authors publish with Random123. */
static void random_bits_are_philox(void **state)
{
    (void)state;
    const tg_random_block got[] = {tg_random(0, 0, 0, 0), tg_random(UINT64_MAX, ~0U, UINT64_MAX, ~0U),
                                   tg_random(0x299f31d0a4093822, 0x03707344, 0x85a308d3243f6a88, 0x13198a2e)};
    static const tg_random_block known[] = {{{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
                                            {{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
                                            {{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}};
    assert_memory_equal(got, known, sizeof known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(integer_times_keep_every_nanosecond),
                                       cmocka_unit_test(real_times_keep_every_fraction),
                                       cmocka_unit_test(both_zeros_are_one_time),
                                       cmocka_unit_test(the_logarithm_is_the_library_s),
                                       cmocka_unit_test(random_bits_are_philox),
                                       cmocka_unit_test(case_and_separators_do_not_count),
                                       cmocka_unit_test(an_unknown_name_gets_the_choices_and_the_nearest),
                                       cmocka_unit_test(libraries_names_resolve),
                                       cmocka_unit_test(a_wrong_name_is_only_near),
                                       cmocka_unit_test(long_names_and_lists_stay_in_bounds),
                                       cmocka_unit_test(groups_of_ranks_take_the_sliced_events),
                                       cmocka_unit_test(a_step_gives_each_rank_one_run_wherever_it_begins)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
