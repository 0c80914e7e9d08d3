#include "comm/comm.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/call.h"
#include "base/system.h"
#include "comm/handle.h"

/* Each rank's turn to give up comes this share of the timeout after the one before, and at least a second. */
static const double turn_share = 0.05;
enum { LAST_TURN = 3 };

/* A wait that wasn't polled for so many seconds was suspended. */
static const double suspension = 1;

tg_status tg_comm_create(tg_comm *comm, const void *mpi_comm)
{
    *comm = TG_COMM_ALONE;
    if (!mpi_comm) return TG_OK;
    int begun = 0, ended = 0;
    MPI_Initialized(&begun);
    MPI_Finalized(&ended);
    if (!begun || ended) return tg_fail(TG_BAD_INPUT, "a communicator was given, but MPI is not initialised");
    MPI_Comm borrowed = *(const MPI_Comm *)mpi_comm;
    if (borrowed == MPI_COMM_NULL) return tg_fail(TG_BAD_INPUT, "the communicator is MPI_COMM_NULL");
    struct tg_comm_mpi *mpi = malloc(sizeof *mpi);
    int all_have_memory = mpi != NULL;
    MPI_Allreduce(MPI_IN_PLACE, &all_have_memory, 1, MPI_INT, MPI_LAND, borrowed);
    if (!mpi || !all_have_memory) {
        free(mpi);
        return tg_fail(TG_FAILED, "out of memory");
    }
    comm->mpi = mpi;
    MPI_Comm_dup(borrowed, &mpi->world);
    MPI_Comm_set_errhandler(mpi->world, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(mpi->world, &comm->rank);
    MPI_Comm_size(mpi->world, &comm->size);
    MPI_Comm_split_type(mpi->world, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL, &mpi->host);
    MPI_Comm_rank(mpi->host, &comm->host_rank);
    MPI_Comm_size(mpi->host, &comm->host_size);
    return TG_OK;
}

void tg_comm_destroy(tg_comm *comm)
{
    if (!comm->mpi) return;
    MPI_Comm_free(&comm->mpi->host);
    MPI_Comm_free(&comm->mpi->world);
    free(comm->mpi);
    comm->mpi = NULL;
}

void tg_comm_fail(const tg_comm *comm, tg_status status)
{
    tg_call_fail(status);
    if (comm->size == 1) return;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    tg_log(TGPIPE_LOG_FATAL, "rank %d on %s: %s", comm->rank, host, tg_message());
    MPI_Abort(comm->mpi->world, (int)status);
}

double tg_comm_deadline(double timeout, int rank, int ranks)
{
    return timeout + (ranks > 1 ? 1 + fmin(rank, LAST_TURN) : 0) * fmax(1, turn_share * timeout);
}

bool tg_comm_idle(const tg_comm *comm, double since, const char *what)
{
    tg_call *call = tg_call_current();
    const double now = tg_seconds();
    if (call->polled >= since && now - call->polled > suspension) call->resumed = now;
    call->polled = now;
    tg_call_report((tgpipe_activity){.waiting_for = what, .since = since, .timeout = comm->timeout});
    sched_yield();
    if (comm->timeout <= 0 ||
        now - fmax(since, call->resumed) <= tg_comm_deadline(comm->timeout, comm->rank, comm->size))
        return true;
    tg_comm_fail(
        comm, tg_fail(TG_FAILED, "gave up after waiting %g s for %s (see {timeout})", comm->timeout, what));
    return false;
}

static void await(const tg_comm *comm, MPI_Request *request, const char *what)
{
    const double since = tg_seconds();
    while (!tg_request_done(request)) tg_comm_idle(comm, since, what);
}

static void reduce(const tg_comm *comm, void *values, int count, MPI_Datatype type, MPI_Op operation)
{
    if (comm->size == 1) return;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, type, operation, comm->mpi->world, &request);
    await(comm, &request, "the other ranks in MPI_Iallreduce");
}

tg_status tg_comm_agree(const tg_comm *comm, tg_status status)
{
    if (comm->size == 1) return tg_call_status(status);
    int first = status ? comm->rank : comm->size;
    reduce(comm, &first, 1, MPI_INT, MPI_MIN);
    if (first == comm->size) return TG_OK;

    struct {
        tg_status status;
        char message[TG_MESSAGE_SIZE];
    } failure = {.status = status};
    snprintf(failure.message, sizeof failure.message, "%s", tg_message());
    tg_comm_broadcast(comm, &failure, sizeof failure, first);
    return tg_fail(failure.status, "%s", failure.message);
}

tg_status tg_comm_agree_patiently(const tg_comm *comm, tg_status status)
{
    tg_comm patient = *comm;
    patient.timeout = 0;
    return tg_comm_agree(&patient, status);
}

void tg_comm_barrier(const tg_comm *comm)
{
    tg_comm_sum(comm, 0);
}

void tg_comm_broadcast(const tg_comm *comm, void *data, size_t bytes, int root)
{
    const int64_t chunk = tg_chunk_bytes();
    for (int64_t done = 0; comm->size > 1 && done < (int64_t)bytes; done += chunk) {
        MPI_Request request;
        MPI_Ibcast((char *)data + done, (int)tg_min(chunk, (int64_t)bytes - done), MPI_BYTE, root,
                   comm->mpi->world, &request);
        await(comm, &request, "the other ranks in MPI_Ibcast");
    }
}

static void reduce_words(const tg_comm *comm, uint64_t *words, int64_t count, MPI_Op operation)
{
    const int64_t chunk = tg_chunk_rows(sizeof *words);
    for (int64_t done = 0; done < count; done += chunk)
        reduce(comm, words + done, (int)tg_min(chunk, count - done), MPI_UINT64_T, operation);
}

void tg_comm_or(const tg_comm *comm, uint64_t *words, int64_t count)
{
    reduce_words(comm, words, count, MPI_BOR);
}

void tg_comm_sum_each(const tg_comm *comm, uint64_t *values, int64_t count)
{
    reduce_words(comm, values, count, MPI_SUM);
}

uint64_t tg_comm_sum(const tg_comm *comm, uint64_t value)
{
    reduce(comm, &value, 1, MPI_UINT64_T, MPI_SUM);
    return value;
}

uint64_t tg_comm_sum_before(const tg_comm *comm, uint64_t value)
{
    if (comm->size == 1) return 0;
    uint64_t through = 0;
    MPI_Request request;
    MPI_Iscan(&value, &through, 1, MPI_UINT64_T, MPI_SUM, comm->mpi->world, &request);
    await(comm, &request, "the other ranks in MPI_Iscan");
    return through - value;
}

double tg_comm_sum_real(const tg_comm *comm, double value)
{
    reduce(comm, &value, 1, MPI_DOUBLE, MPI_SUM);
    return value;
}

double tg_comm_max(const tg_comm *comm, double value)
{
    reduce(comm, &value, 1, MPI_DOUBLE, MPI_MAX);
    return value;
}

static void gather(const tg_comm *comm, bool host_only, const void *mine, int bytes, void *all)
{
    if (comm->size == 1) {
        memcpy(all, mine, (size_t)bytes);
        return;
    }
    MPI_Request request;
    MPI_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE,
                   host_only ? comm->mpi->host : comm->mpi->world, &request);
    await(comm, &request, "the other ranks in MPI_Iallgather");
}

void tg_comm_gather_all(const tg_comm *comm, const void *mine, int bytes, void *all)
{
    gather(comm, false, mine, bytes, all);
}

void tg_comm_gather_host(const tg_comm *comm, const void *mine, int bytes, void *all)
{
    gather(comm, true, mine, bytes, all);
}

void tg_comm_hand_in(const tg_comm *comm, int from, void *data, size_t bytes)
{
    const int64_t chunk = tg_chunk_bytes();
    for (int64_t done = 0; from && done < (int64_t)bytes; done += chunk) {
        const int size = (int)tg_min(chunk, (int64_t)bytes - done);
        MPI_Request request;
        if (comm->rank)
            MPI_Isend((char *)data + done, size, MPI_BYTE, 0, 0, comm->mpi->world, &request);
        else
            MPI_Irecv((char *)data + done, size, MPI_BYTE, from, 0, comm->mpi->world, &request);
        await(comm, &request, comm->rank ? "rank 0 in MPI_Isend" : "another rank in MPI_Irecv");
    }
}
