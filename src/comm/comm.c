#include "comm/comm.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "base/watchdog.h"
#include "comm/handle.h"

static int environment_number(const char *name)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* Whether a launcher left MPI the means to find the other ranks. */
static bool launched(void)
{
    static const char *const signs[] = {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK",          "PMI_RANK", "PMI_FD",
                                        "PALS_RANKID",          "MV2_COMM_WORLD_RANK"};
    for (int i = 0; i < TG_COUNT(signs); i++)
        if (getenv(signs[i])) return true;
    return false;
}

/* How many processes the launcher says that it started, or 0. */
static int launched_count(void)
{
    static const char *const counts[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (int i = 0; i < TG_COUNT(counts); i++)
        if (getenv(counts[i])) return environment_number(counts[i]);
    return 0;
}

/* Which of them this is, before MPI can say. */
static int launched_rank(void)
{
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (int i = 0; i < TG_COUNT(ranks); i++)
        if (getenv(ranks[i])) return environment_number(ranks[i]);
    return 0;
}

/* Other threads never call MPI, so the level that it provides makes no difference. */
static void join_job(tg_comm *comm)
{
    int level = 0;
    tg_watchdog_set_rank(launched_rank(), launched_count());
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    comm->mpi = malloc(sizeof *comm->mpi);
    if (!comm->mpi) tg_comm_abort(comm, tg_fail(TG_FAILED, "out of memory"));
    MPI_Comm_dup(MPI_COMM_WORLD, &comm->mpi->world);
    MPI_Comm_rank(comm->mpi->world, &comm->rank);
    MPI_Comm_size(comm->mpi->world, &comm->size);
    MPI_Comm_split_type(comm->mpi->world, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL, &comm->mpi->host);
    MPI_Comm_rank(comm->mpi->host, &comm->host_rank);
    MPI_Comm_size(comm->mpi->host, &comm->host_size);
    tg_watchdog_set_rank(comm->rank, comm->size);
}

tg_status tg_comm_create(tg_comm *comm)
{
    *comm = (tg_comm){.size = 1, .host_size = 1};
    if (launched()) join_job(comm);
    if (comm->size > 1 || launched_count() <= 1) return TG_OK;
    comm->rank = launched_rank();
    return tg_fail(TG_BAD_INPUT,
                   "%d tasks were started, but each is alone in its MPI job; use `srun --mpi=pmix`, or the "
                   "mpirun of the MPI that tgpipe was built with",
                   launched_count());
}

void tg_comm_destroy(tg_comm *comm)
{
    if (!comm->mpi) return;
    tg_watchdog_arm(comm->timeout, "MPI to shut down");
    MPI_Comm_free(&comm->mpi->host);
    MPI_Comm_free(&comm->mpi->world);
    MPI_Finalize();
    tg_watchdog_disarm();
    free(comm->mpi);
    comm->mpi = NULL;
}

void tg_comm_abort(const tg_comm *comm, tg_status status)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    if (comm->size > 1)
        tg_note("tgpipe: error: rank %d on %s: %s", comm->rank, host, tg_message());
    else
        tg_note("tgpipe: error: %s", tg_message());
    fflush(NULL);
    if (comm->mpi) MPI_Abort(MPI_COMM_WORLD, (int)status);
    _exit((int)status);
}

void tg_comm_idle(const tg_comm *comm, double since, const char *what)
{
    if (tg_watchdog_poll(comm->timeout, since, what))
        tg_comm_abort(comm, tg_fail(TG_FAILED, "gave up after waiting %g s for %s (see --timeout)",
                                    comm->timeout, what));
    sched_yield();
}

void tg_comm_note(const tg_comm *comm, const char *format, ...)
{
    if (comm->rank) return;
    char text[TG_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tg_note("%s", text);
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
    if (comm->size == 1) return status;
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
