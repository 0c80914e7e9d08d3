/* A team's turns give out every row once, in whatever order its threads come. */
#include <pthread.h>

#include "cpu/kernels/turns.h"
#include "unit.h"

enum { MOST_THREADS = 64, MOST_ROWS = 100003 };

typedef struct {
    tg_team team;
    tg_turn turn;
    _Atomic int *visits; /* by row */
} worker;

typedef struct {
    tg_arena arena;
    worker workers[MOST_THREADS];
} crew;

static void begin(crew *c, int threads, tg_row rows)
{
    *c = (crew){0};
    tg_share *shares = unit_take(&c->arena, threads, sizeof *shares);
    _Atomic int *visits = unit_take(&c->arena, rows, sizeof *visits);
    for (int i = 0; i < threads; i++)
        c->workers[i] = (worker){{.thread = i, .threads = threads, .shares = shares}, {.rows = rows}, visits};
}

static void end(crew *c)
{
    const worker *w = c->workers;
    for (tg_row row = 0; row < w->turn.rows; row++)
        if (w->visits[row] != 1)
            fail_msg("%d threads took row %d of %d %d times", w->team.threads, row, w->turn.rows,
                     w->visits[row]);
    tg_arena_release(&c->arena);
}

static bool take(worker *w)
{
    if (!tg_take_turn(&w->turn, &w->team)) return false;
    assert_true(0 <= w->turn.first && w->turn.first < w->turn.end && w->turn.end <= w->turn.rows);
    for (tg_row row = w->turn.first; row < w->turn.end; row++) w->visits[row]++;
    return true;
}

/* A thread that gets to run takes up to `burst` turns. */
static void interleave(int threads, tg_row rows, int burst)
{
    crew c;
    begin(&c, threads, rows);
    for (int64_t draw = 0, busy = threads; busy; draw++) {
        worker *w = &c.workers[unit_below((uint64_t)rows, draw, busy)];
        int taken = 0;
        while (taken < burst && take(w)) taken++;
        if (taken < burst) *w = c.workers[--busy];
    }
    end(&c);
}

static void any_order_of_turns_covers_the_rows_once(void **state)
{
    (void)state;
    static const int teams[] = {1, 2, TG_MOST_HELPED + 1, 11, MOST_THREADS}, bursts[] = {1, 5, MOST_ROWS};
    static const tg_row sizes[] = {0, 1, 10, 63, 700, 2050, MOST_ROWS};
    for (int t = 0; t < TG_COUNT(teams); t++)
        for (int s = 0; s < TG_COUNT(sizes); s++)
            for (int b = 0; b < TG_COUNT(bursts); b++) interleave(teams[t], sizes[s], bursts[b]);
}

static void a_thread_does_its_own_share_and_helps_with_the_next(void **state)
{
    (void)state;
    enum { THREADS = 11, SHARE = 100, EARLY = 6 };
    crew c;
    begin(&c, THREADS, THREADS * SHARE);
    worker *w = &c.workers[EARLY];
    assert_true(take(w));
    assert_int_equal(w->turn.first, EARLY * SHARE);
    while (take(w)) continue;
    for (int row = 0; row < THREADS * SHARE; row++)
        assert_int_equal(w->visits[row], (row / SHARE + THREADS - EARLY) % THREADS <= TG_MOST_HELPED);
    tg_arena_release(&c.arena);
}

static void *work(void *context)
{
    worker *w = context;
    TG_EACH_ROW (row, w->turn.rows, &w->team) w->visits[row]++;
    return NULL;
}

static void threads_at_once_cover_the_rows_once(void **state)
{
    (void)state;
    enum { THREADS = 11, ROUNDS = 20 };
    for (int round = 0; round < ROUNDS; round++) {
        crew c;
        pthread_t threads[THREADS];
        begin(&c, THREADS, MOST_ROWS);
        for (int i = 0; i < THREADS; i++)
            assert_false(pthread_create(&threads[i], NULL, work, &c.workers[i]));
        for (int i = 0; i < THREADS; i++) assert_false(pthread_join(threads[i], NULL));
        end(&c);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_order_of_turns_covers_the_rows_once),
                                       cmocka_unit_test(a_thread_does_its_own_share_and_helps_with_the_next),
                                       cmocka_unit_test(threads_at_once_cover_the_rows_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
