/* What crosses ranks, on however many the launcher started. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "comm/exchange.h"
#include "comm/scatter.h"
#include "graph/pool.h"
#include "unit.h"

enum { MOST_KEYS = 200, ROUNDS = 8 };

static const tg_comm *comm_of(void **state)
{
    return &((const unit_job *)*state)->comm;
}

static int use_tiny_chunks(void **state)
{
    (void)state;
    return setenv("TGPIPE_CHUNK_BYTES", "40", 1);
}

static int use_usual_chunks(void **state)
{
    (void)state;
    return unsetenv("TGPIPE_CHUNK_BYTES");
}

/* ---- Routes and all-to-alls ---- */

/* The ranks take turns to have no keys, and in the last round none has any. */
static tg_row count_of(int rank, int round)
{
    return round == ROUNDS - 1 || rank == round % 4 ? 0 : MOST_KEYS - 31 * (rank % 5);
}

/* In the first rounds rank 0 owns nothing, and then everything. */
static int owner_of(int64_t key, int round, int ranks)
{
    if (ranks == 1 || round == 1) return 0;
    return (int)(round ? unit_below((uint64_t)round, key, ranks) : 1 + unit_below(0, key, ranks - 1));
}

static int64_t key_of(int rank, tg_row i)
{
    return ((int64_t)rank << 40) + i;
}

static void assert_asked_in_order(const tg_route *route, const tg_comm *comm, int round)
{
    tg_row total = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        const int64_t *asked = (int64_t *)route->asked + tg_shares_first(&route->theirs, comm, rank);
        tg_row count = 0;
        for (tg_row i = 0; i < count_of(rank, round); i++)
            if (owner_of(key_of(rank, i), round, comm->size) == comm->rank)
                assert_int_equal(asked[count++], key_of(rank, i));
        assert_int_equal(tg_shares_count(&route->theirs, comm, rank), count);
        total += count;
    }
    assert_int_equal(route->theirs.total, total);
}

typedef struct {
    int32_t item[3];
} row;

static row row_of(int64_t key, int salt)
{
    return (row){{(int32_t)(key >> 40), (int32_t)key, salt}};
}

static void ship(tg_channel *channel, const tg_shares *sent, const row *from, const tg_shares *received,
                 row *to)
{
    const int64_t before = channel->bytes_sent;
    const tg_alltoall_args alltoall = {sent, received, from + sent->own, to + received->own, sizeof(row)};
    tg_comm_request request = {0};
    tg_alltoall_begin(&request, channel, &alltoall);
    memcpy(to, from, (size_t)sent->own * sizeof(row));
    tg_comm_request_wait(&request, channel->comm);
    assert_int_equal(channel->bytes_sent - before, (sent->total - sent->own) * sizeof(row));
}

static void assert_row(row found, row expected)
{
    assert_memory_equal(&found, &expected, sizeof found);
}

static void keys_reach_their_owners_and_rows_go_both_ways(void **state)
{
    const tg_comm *comm = comm_of(state);
    tg_arena arena = {0};
    tg_channel channel;
    tg_route route;
    tg_channel_create(&channel, comm, "test");
    tg_route_create(&route, &channel, MOST_KEYS, sizeof(int64_t), &arena);
    row mine[MOST_KEYS], *theirs = unit_take(&arena, comm->size, sizeof mine);
    const int64_t *asked = route.asked;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t keys[MOST_KEYS];
        int owners[MOST_KEYS];
        const tg_row count = count_of(comm->rank, round);
        for (tg_row i = 0; i < MOST_KEYS; i++)
            owners[i] = owner_of(keys[i] = key_of(comm->rank, i), round, comm->size);
        tg_route_begin(&route, keys, owners, count);
        tg_route_wait(&route);
        assert_asked_in_order(&route, comm, round);

        for (tg_row i = 0; i < route.theirs.total; i++) theirs[i] = row_of(asked[i], comm->rank);
        ship(&channel, &route.theirs, theirs, &route.mine, mine);
        for (tg_row i = 0; i < count; i++) assert_row(mine[route.position[i]], row_of(keys[i], owners[i]));

        for (tg_row i = 0; i < count; i++) mine[route.position[i]] = row_of(keys[i], -1);
        ship(&channel, &route.mine, mine, &route.theirs, theirs);
        for (tg_row i = 0; i < route.theirs.total; i++) assert_row(theirs[i], row_of(asked[i], -1));
    }
    tg_channel_destroy(&channel);
    tg_arena_release(&arena);
}

typedef struct {
    tg_route route;
    row mine[MOST_KEYS], *theirs;
    tg_comm_request request;
} member;

static void routes_that_are_combined_keep_their_own_rows(void **state)
{
    const tg_comm *comm = comm_of(state);
    tg_arena arena = {0};
    tg_channel channel;
    member members[ROUNDS] = {0};
    tg_channel_create(&channel, comm, "test");
    tg_channel_combine(&channel, TG_COUNT(members));
    int64_t keys[MOST_KEYS];
    int owners[TG_COUNT(members)][MOST_KEYS];
    for (int m = 0; m < TG_COUNT(members); m++) {
        tg_route_create(&members[m].route, &channel, MOST_KEYS, sizeof *keys, &arena);
        members[m].theirs = unit_take(&arena, comm->size, sizeof members->mine);
        for (tg_row i = 0; i < MOST_KEYS; i++)
            owners[m][i] = owner_of(keys[i] = key_of(comm->rank, i), m, comm->size);
        tg_route_begin(&members[m].route, keys, owners[m], count_of(comm->rank, m));
    }
    for (int done = 0; done < TG_COUNT(members); sched_yield()) {
        done = 0;
        for (int m = 0; m < TG_COUNT(members); m++) done += tg_route_poll(&members[m].route);
    }
    for (member *m = members; m < members + TG_COUNT(members); m++) {
        const tg_route *route = &m->route;
        assert_asked_in_order(route, comm, (int)(m - members));
        for (tg_row i = 0; i < route->theirs.total; i++)
            m->theirs[i] = row_of(((const int64_t *)route->asked)[i], comm->rank);
        memcpy(m->mine, m->theirs, (size_t)route->mine.own * sizeof(row));
        tg_alltoall_begin(&m->request, &channel,
                          &(tg_alltoall_args){&route->theirs, &route->mine, m->theirs + route->mine.own,
                                              m->mine + route->mine.own, sizeof(row)});
    }
    for (int m = 0; m < TG_COUNT(members); m++) {
        tg_comm_request_wait(&members[m].request, comm);
        for (tg_row i = 0; i < count_of(comm->rank, m); i++)
            assert_row(members[m].mine[members[m].route.position[i]], row_of(keys[i], owners[m][i]));
    }
    tg_channel_destroy(&channel);
    tg_arena_release(&arena);
}

static void a_sum_has_every_rank_once(void **state)
{
    const tg_comm *comm = comm_of(state);
    tg_channel channel;
    tg_comm_request request = {0};
    float values[33];
    for (int i = 0; i < TG_COUNT(values); i++) values[i] = (float)(i << comm->rank);
    tg_channel_create(&channel, comm, "test");
    tg_allreduce_begin(&request, &channel, values, TG_COUNT(values));
    tg_comm_request_wait(&request, comm);
    for (int i = 0; i < TG_COUNT(values); i++)
        assert_near(values[i], i * ((1 << comm->size) - 1), 0, "a sum");
    tg_channel_destroy(&channel);
}

/* ---- Dealing a file ---- */

/* Row r makes r % 3 records, numbered from 2 r. */
typedef struct {
    const tg_comm *comm;
    int64_t bad_from;
    int64_t taken[2 * MOST_KEYS];
    int count;
} distribution;

static tg_status read_rows(void *context, tg_slice *slice)
{
    const distribution *d = context;
    for (int64_t r = slice->first; r < slice->first + slice->rows; r++) {
        if (r >= d->bad_from) return tg_fail(TG_BAD_INPUT, "row %lld", (long long)r);
        for (int64_t record = 2 * r; record < 2 * r + r % 3; record++) {
            ((int64_t *)slice->records)[slice->count] = record;
            slice->ranks[slice->count++] = owner_of(record, 2, d->comm->size);
        }
    }
    return TG_OK;
}

static tg_status take_records(void *context, const void *records, tg_row count)
{
    distribution *d = context;
    assert_true(d->count + count <= TG_COUNT(d->taken));
    memcpy(d->taken + d->count, records, (size_t)count * sizeof(int64_t));
    d->count += count;
    return TG_OK;
}

static void records_arrive_in_the_order_of_the_file(void **state)
{
    static const int64_t sizes[] = {0, 1, 2, 31, MOST_KEYS};
    const tg_comm *comm = comm_of(state);
    for (int i = 0; i < TG_COUNT(sizes); i++) {
        const tg_scatter_args scatter = {sizes[i], sizeof(int64_t), 2, read_rows, take_records};
        distribution d = {comm, .bad_from = INT64_MAX};
        assert_ok(tg_scatter_rows(comm, &scatter, &d));
        int count = 0;
        for (int64_t record = 0; record < 2 * sizes[i]; record++)
            if (record % 2 < record / 2 % 3 && owner_of(record, 2, comm->size) == comm->rank)
                assert_int_equal(d.taken[count++], record);
        assert_int_equal(d.count, count);
    }
}

static void every_rank_hears_of_the_earliest_bad_row(void **state)
{
    const tg_scatter_args scatter = {MOST_KEYS, sizeof(int64_t), 2, read_rows, take_records};
    distribution d = {comm_of(state), .bad_from = 111};
    assert_int_equal(tg_scatter_rows(d.comm, &scatter, &d), TG_BAD_INPUT);
    assert_string_equal(tg_message(), "row 111");
}

/* ---- The small collectives ---- */

static void ranks_agree_on_the_lowest_failure(void **state)
{
    const tg_comm *comm = comm_of(state);
    assert_ok(tg_comm_agree(comm, TG_OK));
    for (int first = 0; first < comm->size; first++) {
        const tg_status mine = comm->rank == first ? TG_BAD_INPUT : TG_FAILED;
        char expected[32];
        snprintf(expected, sizeof expected, "from %d", first);
        assert_int_equal(
            tg_comm_agree(comm, comm->rank < first ? TG_OK : tg_fail(mine, "from %d", comm->rank)),
            TG_BAD_INPUT);
        assert_string_equal(tg_message(), expected);
    }
}

static void rank_zero_is_handed_each_ranks_bytes(void **state)
{
    const tg_comm *comm = comm_of(state);
    for (int from = 0; from < comm->size; from++) {
        if (comm->rank && comm->rank != from) continue;
        int64_t data[33];
        for (int i = 0; i < TG_COUNT(data); i++) data[i] = key_of(comm->rank, i);
        tg_comm_hand_in(comm, from, data, sizeof data);
        for (int i = 0; i < TG_COUNT(data); i++) assert_int_equal(data[i], key_of(from, i));
    }
}

/* With empty words at the start and in the middle, a full one, and the last node. */
static bool pooled(tg_node node)
{
    return node == 1000 || node / 64 == 3 || (node >= 128 && node / 256 != 2 && !unit_below(1, node, 5));
}

static void a_pool_lists_what_all_ranks_added(void **state)
{
    const tg_comm *comm = comm_of(state);
    tg_arena arena = {0};
    tg_pool pool = {0};
    tg_pool_reserve(&pool, 1001, &arena);
    for (tg_node node = 0; node <= 1000; node++)
        if (pooled(node) && (node % 7 == 0 || node % comm->size == comm->rank)) tg_pool_add(&pool, node);
    tg_pool_finish(&pool, comm);
    int64_t count = 0;
    for (tg_node node = 0; node <= 1000; node++)
        if (pooled(node)) assert_int_equal(tg_pool_member(&pool, count++), node);
    assert_int_equal(pool.size, count);
    tg_arena_release(&arena);
}

int main(int argc, char **argv)
{
    unit_job job;
    unit_begin(&job, argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(keys_reach_their_owners_and_rows_go_both_ways, &job),
        cmocka_unit_test_prestate(routes_that_are_combined_keep_their_own_rows, &job),
        cmocka_unit_test_prestate(a_sum_has_every_rank_once, &job),
        cmocka_unit_test_prestate(records_arrive_in_the_order_of_the_file, &job),
        cmocka_unit_test_prestate(every_rank_hears_of_the_earliest_bad_row, &job),
        cmocka_unit_test_prestate(ranks_agree_on_the_lowest_failure, &job),
        cmocka_unit_test_prestate(rank_zero_is_handed_each_ranks_bytes, &job),
        cmocka_unit_test_prestate(a_pool_lists_what_all_ranks_added, &job)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    failures += cmocka_run_group_tests(tests, use_tiny_chunks, use_usual_chunks);
    return unit_end(&job, failures);
}
