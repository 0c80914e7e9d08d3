#include "store/row_copy.h"

#include "base/system.h"

enum { CHUNKS_A_ROUND = 2 };

tg_status tg_row_copies_add(tg_row_copies *copies, tg_row_copy copy, tg_status status)
{
    if (!status)
        status = tg_array_reserve((void *)&copies->at, &copies->capacity, copies->count + 1, sizeof copy,
                                  "the time slices");
    if (!status) copies->at[copies->count++] = copy;
    return status;
}

void tg_row_copies_finish(tg_row_copies *copies, const tg_comm *comm)
{
    bool is_remote = false;
    for (int64_t i = 0; i < copies->count; i++) is_remote |= copies->at[i].from != comm->rank;
    copies->is_local = !tg_comm_sum(comm, is_remote);
    copies->most = (int64_t)tg_comm_max(comm, (double)copies->count);
}

tg_status tg_row_copier_create(tg_row_copier *c, int width, int64_t most, tg_backend *backend,
                               const tg_comm *comm)
{
    const tg_row rows =
        tg_slice_rows(comm, most * comm->size, (size_t)width * sizeof(float) / CHUNKS_A_ROUND);
    *c = (tg_row_copier){.ordered.backend = backend, .workspace = tg_workspace_for(backend)};
    tg_workspace *workspace = &c->workspace;
    tg_channel_create(&c->ordered.channel, comm, "copy rows");
    tg_route_create(&c->lookup.route, &c->ordered.channel, rows, sizeof(tg_key), &workspace->host);
    c->lookup.rows = tg_workspace_mirror(workspace, (int64_t)rows * comm->size, sizeof(tg_row));
    tg_transfer_create(&c->transfer, &c->ordered, width, rows, false, workspace);
    c->keys = tg_arena_take(&workspace->host, rows, sizeof *c->keys);
    c->owners = tg_arena_take(&workspace->host, rows, sizeof *c->owners);
    c->targets = tg_workspace_mirror(workspace, rows, sizeof(tg_row));
    return tg_comm_agree(comm, tg_workspace_status(workspace, "the time slices"));
}

void tg_row_copier_destroy(tg_row_copier *c)
{
    tg_channel_destroy(&c->ordered.channel);
    tg_workspace_release(&c->workspace);
}

static void look_up(tg_row_copier *c, const tg_row_copies *copies, int64_t first, tg_row count,
                    tg_row_source source)
{
    tg_route *route = &c->lookup.route;
    for (tg_row i = 0; i < count; i++) {
        c->keys[i] = copies->at[first + i].key;
        c->owners[i] = copies->at[first + i].from;
    }
    tg_route_begin(route, c->keys, copies->is_local ? NULL : c->owners, count);
    tg_route_wait(route);
    tg_row *targets = c->targets.host, *rows = c->lookup.rows.host;
    for (tg_row i = 0; i < count; i++) targets[route->position[i]] = copies->at[first + i].to;
    for (tg_row i = 0; i < route->theirs.total; i++)
        rows[i] = source.row_of(source.context, ((const tg_key *)route->asked)[i]);
    tg_backend *backend = c->ordered.backend;
    tg_mirror_upload(backend, TG_QUEUE_MOVE, c->targets, 0, (size_t)count * sizeof *targets);
    tg_mirror_upload(backend, TG_QUEUE_MOVE, c->lookup.rows, 0, (size_t)route->theirs.total * sizeof *rows);
}

void tg_row_copier_run(tg_row_copier *c, const tg_row_copies *copies, tg_row_source source,
                       const tg_table *target)
{
    tg_backend *backend = c->ordered.backend;
    const tg_comm *comm = c->ordered.channel.comm;
    const tg_row capacity = c->lookup.route.capacity;
    tg_backend_drain(backend, comm);
    for (int64_t first = 0; first < copies->most; first += capacity) {
        const tg_row count = (tg_row)tg_max(0, tg_min(capacity, copies->count - first));
        look_up(c, copies, first, count, source);
        tg_transfer_fetch(&c->transfer, source.table, &c->lookup);
        for (const double since = tg_seconds(); !tg_transfer_poll(&c->transfer);)
            tg_backend_idle(backend, comm, since, "rows from the other ranks");
        tg_table_store(target, tg_tensor_of(c->transfer.mine.device, count, target->width), c->targets.device,
                       backend);
        tg_backend_drain(backend, comm);
    }
}
