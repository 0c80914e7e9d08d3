/* The two collectives of training, by each path that the job has: what arrives, and how fast. */
#include "selftest/checks.h"

#include "base/system.h"
#include "base/text.h"

enum { ROW_FLOATS = 256, ROWS = 8192, REPEATS = 5 };

typedef struct {
    tg_checks *checks;
    tg_channel channel;
    tg_shares shares; /* `share` rows for each other rank */
    int share, floats;
    tg_mirror out, in;
} exercise;

typedef void collective(exercise *e);

static void ship_by_mpi(exercise *e)
{
    const tg_alltoall_args alltoall = {&e->shares, &e->shares, e->out.host, e->in.host,
                                       ROW_FLOATS * sizeof(float)};
    tg_comm_request request = {0};
    tg_alltoall_begin(&request, &e->channel, &alltoall);
    tg_comm_request_wait(&request, e->checks->comm);
}

static void ship_by_device(exercise *e)
{
    const tg_alltoall_args alltoall = {&e->shares, &e->shares, e->out.device, e->in.device,
                                       ROW_FLOATS * sizeof(float)};
    e->checks->backend->ship(e->checks->backend, &alltoall);
}

static void sum_by_mpi(exercise *e)
{
    tg_comm_request request = {0};
    tg_allreduce_begin(&request, &e->channel, e->in.host, e->floats);
    tg_comm_request_wait(&request, e->checks->comm);
}

static void sum_by_device(exercise *e)
{
    e->checks->backend->sum(e->checks->backend, e->in.device, e->floats);
}

/* Small integers, which add up exactly in any order. */
static float shipped(int from, int to, int i)
{
    return (float)((from * 31 + to * 7 + i) % 4093);
}

static float summand(int rank, int i)
{
    return (float)((rank % 16 + 1) * (i % 13 + 1));
}

static void fill(exercise *e)
{
    const int rank = e->checks->comm->rank, each = e->share * ROW_FLOATS;
    for (int i = 0; i < e->floats; i++) {
        ((float *)e->out.host)[i] = shipped(rank, i / each + (i / each >= rank), i % each);
        ((float *)e->in.host)[i] = summand(rank, i);
    }
}

static tg_status verify(const exercise *e, bool summed)
{
    const tg_comm *comm = e->checks->comm;
    const int each = e->share * ROW_FLOATS;
    float total = 0;
    for (int rank = 0; rank < comm->size; rank++) total += summand(rank, 0);
    for (int i = 0; i < e->floats; i++) {
        const int from = i / each + (i / each >= comm->rank);
        const float found = ((const float *)e->in.host)[i];
        const float expected = summed ? total * summand(0, i) : shipped(from, comm->rank, i % each);
        if (found != expected)
            return tg_fail(TG_FAILED, "item %d arrived as %g and not %g", i, found, expected);
    }
    return TG_OK;
}

/* The first call is checked, and sets up the connections; the others are timed. */
static void measure(exercise *e, const char *name, collective *call, bool summed, bool on_device)
{
    tg_backend *backend = e->checks->backend;
    const tg_comm *comm = e->checks->comm;
    const size_t bytes = (size_t)e->floats * sizeof(float), mirrored = on_device ? bytes : 0;
    fill(e);
    tg_mirror_upload(backend, TG_QUEUE_MOVE, e->out, 0, mirrored);
    tg_mirror_upload(backend, TG_QUEUE_MOVE, e->in, 0, mirrored);
    call(e);
    tg_mirror_download(backend, TG_QUEUE_MOVE, e->in, 0, mirrored);
    tg_backend_drain(backend, comm);
    const tg_status status = verify(e, summed);

    tg_comm_barrier(comm);
    const double began = tg_seconds();
    for (int i = 0; i < REPEATS; i++) call(e);
    tg_backend_drain(backend, comm);
    const double seconds = tg_comm_max(comm, tg_seconds() - began) / REPEATS;
    tg_check_report(e->checks, name, status, "%s a rank in %.2f ms: %s/s", tg_bytes_text((double)bytes).text,
                    1e3 * seconds, tg_bytes_text((double)bytes / seconds).text);
}

static void measure_all(exercise *e)
{
    const tg_comm *comm = e->checks->comm;
    for (int rank = 0; rank < comm->size; rank++) {
        e->shares.offsets[rank] = e->shares.total;
        e->shares.total += e->shares.counts[rank] = rank == comm->rank ? 0 : e->share;
    }
    measure(e, "alltoallv by MPI", ship_by_mpi, false, false);
    if (e->checks->backend->ship) measure(e, "alltoallv by NCCL", ship_by_device, false, true);
    measure(e, "allreduce by MPI", sum_by_mpi, true, false);
    if (e->checks->backend->sum) measure(e, "allreduce by NCCL", sum_by_device, true, true);
}

void tg_check_links(tg_checks *checks)
{
    const tg_comm *comm = checks->comm;
    if (comm->size == 1) {
        tg_check_remark(checks, "links", "one rank has none; start several with mpirun or srun");
        return;
    }
    tg_workspace workspace = tg_workspace_for(checks->backend);
    exercise e = {.checks = checks, .share = (int)tg_ceil_div(ROWS, comm->size - 1)};
    e.floats = e.share * (comm->size - 1) * ROW_FLOATS;
    e.shares.counts = tg_arena_take(&workspace.host, comm->size, sizeof(int));
    e.shares.offsets = tg_arena_take(&workspace.host, comm->size, sizeof(int));
    e.out = tg_workspace_mirror(&workspace, e.floats, sizeof(float));
    e.in = tg_workspace_mirror(&workspace, e.floats, sizeof(float));
    tg_channel_create(&e.channel, comm, "selftest");
    const tg_status status = tg_comm_agree(comm, tg_workspace_status(&workspace, "the rows to send"));
    if (status)
        tg_check_report(checks, "links", status, "%s", "");
    else
        measure_all(&e);
    tg_channel_destroy(&e.channel);
    tg_workspace_release(&workspace);
}
