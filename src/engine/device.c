#include "engine/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/call.h"
#include "comm/cores.h"
#include "cpu/cpu.h"
#include "cuda/module.h"

/* Beside a GPU. A plan has few parts that run side by side, and waking more threads only delays them. */
enum { PLANNING_THREADS = 4 };

const char *const tg_device_names[] = {
    [TG_DEVICE_AUTO] = "auto", [TG_DEVICE_CPU] = "cpu", [TG_DEVICE_CUDA] = "cuda", NULL};
const char *const tg_precision_names[] = {[TG_FP32] = "fp32", [TG_TF32] = "tf32", [TG_BF16] = "bf16", NULL};

const char *const tg_transport_names[] = {
    [TG_TRANSPORT_AUTO] = "auto", [TG_TRANSPORT_NCCL] = "nccl", [TG_TRANSPORT_MPI] = "mpi", NULL};

static tg_status open_cpu(tg_backend **backend, const tg_device_settings *settings, const tg_cores *cores,
                          const tg_comm *comm)
{
    const char *variable = getenv("OMP_NUM_THREADS");
    int64_t threads = settings->threads ? settings->threads : variable ? strtol(variable, NULL, 10) : 0;
    if (threads < 1) threads = cores->fair;
    if (threads > cores->allowed)
        tg_comm_note(
            comm,
            "warning: %lld threads will share %d core%s; give each rank more, as with `mpirun --bind-to "
            "none` or `srun --cpus-per-task`",
            (long long)threads, cores->allowed, cores->allowed == 1 ? "" : "s");
    if (settings->precision != TG_FP32) tg_comm_note(comm, "note: {precision} does not apply on the CPU");
    if (settings->transport != TG_TRANSPORT_AUTO)
        tg_comm_note(comm, "note: {transport} does not apply on the CPU");
    return tg_comm_agree(comm, tg_cpu_create(backend, (int)tg_min(threads, 1024), settings->baseline));
}

/* Leaves `*cuda` NULL if the job is to run on the CPU. That needs no comment on hosts without a driver. */
static tg_status find_gpus(const tg_cuda_module **cuda, tg_device_choice choice, const tg_comm *comm)
{
    if (choice == TG_DEVICE_CPU) return TG_OK;
    bool driver = false;
    tg_status status = tg_cuda_load(cuda, &driver);
    if (status && comm->size > 1) tg_message_set("rank %d: %s", comm->rank, tg_message());
    status = tg_comm_agree(comm, status);
    if (!status) return TG_OK;
    *cuda = NULL;
    if (choice == TG_DEVICE_CUDA) return tg_fail(status, "{device} cuda: %s", tg_message());
    if (tg_comm_sum(comm, driver)) tg_comm_note(comm, "note: running on the CPU: %s", tg_message());
    return TG_OK;
}

static tg_status open_gpu(tg_backend **backend, const tg_cuda_module *cuda,
                          const tg_device_settings *settings, const tg_comm *comm)
{
    const tg_cuda_settings wanted = {settings->precision, settings->transport};
    return cuda->create(backend, &wanted, comm);
}

void tg_device_list(const tg_backend *backend, const tg_comm *comm)
{
    const tg_cores cores = tg_cores_find(comm);
    char host[64] = "", line[352];
    gethostname(host, sizeof host - 1);
    memset(line, 0, sizeof line);
    snprintf(line, sizeof line, "rank %d on %s, cores %s: %s", comm->rank, host, cores.list,
             backend->description);
    for (int rank = 0; rank < comm->size; rank++) {
        if (!comm->rank || comm->rank == rank) tg_comm_hand_in(comm, rank, line, sizeof line);
        tg_comm_note(comm, "%s", line);
    }
}

tg_status tg_device_open(tg_backend **backend, const tg_device_settings *settings, const tg_comm *comm)
{
    const tg_cores cores = tg_cores_find(comm);
    const tg_cuda_module *cuda = NULL;
    *backend = NULL;
    tg_status status = find_gpus(&cuda, settings->device, comm);
    if (!status)
        status = cuda ? open_gpu(backend, cuda, settings, comm) : open_cpu(backend, settings, &cores, comm);
    if (!status) tg_call_report((tgpipe_activity){.device = (*backend)->description});
    if (!status && cuda)
        (*backend)->active_threads = (*backend)->host_threads =
            (int)(settings->threads ? settings->threads : tg_min(cores.fair, PLANNING_THREADS));
    return status;
}
