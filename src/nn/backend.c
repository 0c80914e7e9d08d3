#include "nn/backend.h"

#include "base/system.h"

void tg_backend_check(tg_backend *backend, const tg_comm *comm)
{
    const tg_status status = backend->status(backend);
    if (status) tg_comm_fail(comm, status);
}

void tg_backend_idle(tg_backend *backend, const tg_comm *comm, double since, const char *what)
{
    if (!tg_comm_idle(comm, since, what) && backend->separate) backend->abandon(backend);
}

void tg_backend_wait(tg_backend *backend, const tg_comm *comm, tg_fence fence)
{
    const double since = tg_seconds();
    while (!backend->reached(backend, fence)) tg_backend_idle(backend, comm, since, "the GPU");
    tg_backend_check(backend, comm);
}

void tg_backend_drain(tg_backend *backend, const tg_comm *comm)
{
    for (tg_queue queue = 0; queue < TG_QUEUES; queue++)
        tg_backend_wait(backend, comm, backend->mark(backend, queue));
}

void tg_backend_copy_now(tg_backend *backend, const tg_comm *comm, void *to, const void *from, size_t bytes)
{
    tg_backend_drain(backend, comm); /* with a deadline, which the wait inside a copy would lack */
    backend->copy(backend, TG_QUEUE_STEP, to, from, bytes);
    tg_backend_drain(backend, comm);
}

void *tg_backend_duplicate(tg_backend *backend, const tg_comm *comm, tg_arena *arena, const void *from,
                           size_t bytes)
{
    void *to = tg_arena_take(arena, 1, bytes);
    if (to) tg_backend_copy_now(backend, comm, to, from, bytes);
    return to;
}

tg_workspace tg_workspace_for(tg_backend *backend)
{
    return (tg_workspace){.backend = backend,
                          .device = {.allocator = &backend->memory[TG_PLACE_DEVICE]},
                          .pinned = {.allocator = &backend->memory[TG_PLACE_PINNED]}};
}

tg_mirror tg_workspace_mirror(tg_workspace *workspace, int64_t count, size_t item_size)
{
    void *device = tg_arena_take(&workspace->device, count, item_size);
    if (!workspace->backend->separate) return (tg_mirror){device, device};
    return (tg_mirror){tg_arena_take(&workspace->pinned, count, item_size), device};
}

tg_status tg_workspace_status(const tg_workspace *workspace, const char *purpose)
{
    tg_status status = tg_arena_status(&workspace->device, purpose);
    if (!status) status = tg_arena_status(&workspace->pinned, purpose);
    if (!status) status = tg_arena_status(&workspace->host, purpose);
    return status;
}

void tg_workspace_release(tg_workspace *workspace)
{
    tg_arena_release(&workspace->device);
    tg_arena_release(&workspace->pinned);
    tg_arena_release(&workspace->host);
}

void tg_mirror_upload(tg_backend *backend, tg_queue queue, tg_mirror mirror, size_t first, size_t bytes)
{
    if (mirror.host == mirror.device || !bytes) return;
    backend->copy(backend, queue, (char *)mirror.device + first, (char *)mirror.host + first, bytes);
}

void tg_mirror_download(tg_backend *backend, tg_queue queue, tg_mirror mirror, size_t first, size_t bytes)
{
    if (mirror.host == mirror.device || !bytes) return;
    backend->copy(backend, queue, (char *)mirror.host + first, (char *)mirror.device + first, bytes);
}
