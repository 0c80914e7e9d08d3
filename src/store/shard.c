#include "store/shard.h"

#include "store/loader.h"

static tg_status read_node_features(void *context, tg_slice *slice)
{
    const tg_loader *l = context;
    if (!l->shard->features_on_disk) tg_slice_to_owners(slice, &l->shard->partition);
    return tg_dataset_read_packed(l->dataset, TG_NODE_FEATURES, slice->first, slice->rows, slice->records);
}

static tg_status load_node_features(tg_loader *l)
{
    tg_table *table = &l->shard->features[TG_NODE_FEATURES];
    const tg_status status = tg_table_fill(table, l->backend, l->comm, tg_dataset_shape_of(l->dataset)->nodes,
                                           read_node_features, l);
    if (!status) tg_table_scale(table, 0, table->count, l->shard->scalers[TG_NODE_FEATURES], l->backend);
    tg_backend_drain(l->backend, l->comm);
    return status;
}

static tg_status open_files(tg_shard *shard, const char *path)
{
    tg_status status = TG_OK;
    for (tg_feature_kind kind = 0; !status && shard->features_on_disk && kind < TG_FEATURE_KINDS; kind++)
        if (shard->features[kind].width) status = tg_feature_file_open(&shard->files[kind], path, kind);
    return status;
}

/* ---- Room ---- */

static tg_status room_status(const tg_shard *shard)
{
    static const char purpose[] = "this rank's part of the data (use more hosts, or --features-on-disk)";
    tg_status status = TG_OK;
    for (int place = 0; !status && place < TG_PLACES; place++)
        status = tg_arena_status(&shard->places[place], purpose);
    return status;
}

/* A rank expects its share of the events to come, and an eighth more where shares can differ. Returns the
 * rows of edge features. */
static int64_t estimate(const tg_loader *l, const tg_shard_settings *s)
{
    tg_shard *shard = l->shard;
    size_t *bytes = shard->placement.bytes;
    const int64_t share = tg_ceil_div(tg_max(0, s->growth.most - (l->end - l->first)), l->comm->size);
    const int64_t coming = share + (l->comm->size > 1 ? share / 8 : 0);
    const int width = s->features_on_disk ? 0 : shard->features[TG_EDGE_FEATURES].width;
    bytes[TG_HOLD_MEMORY] = tg_table_bytes(&shard->memory);
    bytes[TG_HOLD_NODE_FEATURES] = tg_table_bytes(&shard->features[TG_NODE_FEATURES]);
    bytes[TG_HOLD_EDGE_FEATURES] = (size_t)(l->sourced + coming) * (size_t)width * sizeof(float);
    /* An event has two entries, and a pool that grows has about as much to spare as it holds. */
    bytes[TG_HOLD_GRAPH] = tg_graph_bytes(&shard->all.host) + (size_t)coming * 4 * sizeof(tg_entry);
    if (s->held_out) bytes[TG_HOLD_GRAPH] *= 2; /* at most */
    return width ? l->sourced + coming : 0;
}

/* Takes the memory of the graph on the host, and of each table in its place. */
static tg_status make_room(const tg_loader *l, const tg_shard_settings *s)
{
    tg_shard *shard = l->shard;
    tg_table *edges = &shard->features[TG_EDGE_FEATURES], *nodes = &shard->features[TG_NODE_FEATURES];
    tg_status status = (s->growth.most ? tg_graph_repack : tg_graph_reserve)(
        &shard->all.host, shard->memory.count, shard->tally.of);
    const int64_t featured = estimate(l, s);
    if (!status) status = tg_placement_choose(&shard->placement, s->placement, l->backend);
    if (status) return status;

    const tg_place *place = shard->placement.place;
    shard->all.copy.allocator = shard->kept.copy.allocator = &l->backend->memory[place[TG_HOLD_GRAPH]];
    shard->ring.device.allocator = &l->backend->memory[place[TG_HOLD_EDGE_FEATURES]];
    shard->memory.rows =
        tg_arena_take(&shard->places[place[TG_HOLD_MEMORY]], 1, tg_table_bytes(&shard->memory));
    nodes->rows = tg_arena_take(&shard->places[place[TG_HOLD_NODE_FEATURES]], 1, tg_table_bytes(nodes));
    const bool lists = l->comm->size > 1 && edges->width && !s->features_on_disk;
    status = room_status(shard);
    return status ? status : tg_ring_resize(&shard->ring, edges, featured, lists, l->backend, l->comm);
}

/* ---- Graphs ---- */

static bool is_kept(const tg_shard_settings *s, tg_entry entry)
{
    return tg_entry_event(entry) < s->train_end && !tg_pool_has(s->held_out, entry.other);
}

/* Counts the kept entries of this rank's nodes in `degrees`; or, without those, lists them. */
static tg_status visit_kept(tg_shard *shard, const tg_shard_settings *s, int rank, int64_t *degrees)
{
    const tg_graph *all = &shard->all.host;
    tg_status status = TG_OK;
    for (tg_node node = 0; node < shard->partition.nodes; node++) {
        if (tg_partition_owner(&shard->partition, node) != rank || tg_pool_has(s->held_out, node)) continue;
        const tg_row row = tg_partition_row(&shard->partition, node);
        const tg_entry *entries = all->entries + all->spans[row].first;
        for (int64_t i = 0; !status && i < all->spans[row].count; i++) {
            if (!is_kept(s, entries[i])) continue;
            if (degrees)
                degrees[row]++;
            else
                status = tg_graph_append(&shard->kept.host, row, entries[i]);
        }
    }
    return status;
}

static tg_status find_kept(tg_shard *shard, const tg_shard_settings *s, int rank)
{
    int64_t *degrees = shard->tally.of;
    memset(degrees, 0, (size_t)shard->all.host.nodes * sizeof *degrees);
    tg_status status = visit_kept(shard, s, rank, degrees);
    if (!status) status = tg_graph_reserve(&shard->kept.host, shard->all.host.nodes, degrees);
    return status ? status : visit_kept(shard, s, rank, NULL);
}

static tg_status publish(const tg_loader *l, const tg_shard_settings *s, tg_adjacency *adjacency)
{
    adjacency->indexed = s->history;
    return tg_adjacency_publish(adjacency, l->backend, l->comm);
}

static tg_status complete_graphs(const tg_loader *l, const tg_shard_settings *s)
{
    tg_shard *shard = l->shard;
    const tg_comm *comm = l->comm;
    tg_status status = tg_comm_agree(comm, s->held_out ? find_kept(shard, s, comm->rank) : TG_OK);
    if (!status && s->similarity)
        status = tg_similarity_find(&shard->similarity, s->held_out ? &shard->kept.host : &shard->all.host,
                                    s->train_end, tg_dataset_shape_of(l->dataset)->clock, &shard->partition,
                                    comm, &shard->host);
    if (status) return status;
    status = publish(l, s, &shard->all);
    if (!status && s->held_out) status = publish(l, s, &shard->kept);
    return tg_comm_agree(comm, status);
}

/* ---- The whole ---- */

static tg_status load(tg_loader *l, const tg_shard_settings *s)
{
    tg_shard *shard = l->shard;
    tg_status status = tg_loader_count(l);
    if (!status) status = tg_comm_agree(l->comm, make_room(l, s));
    if (!status) status = tg_loader_list(l);
    if (!status) status = complete_graphs(l, s);
    if (!status) status = tg_loader_features(l);
    if (!status) status = load_node_features(l);
    return status ? status : tg_comm_agree(l->comm, open_files(shard, tg_dataset_path(l->dataset)));
}

static tg_status outline(tg_shard *shard, const tg_dataset_shape *shape, const tg_shard_settings *s, int rank)
{
    const int64_t nodes = tg_partition_rows(&s->partition, rank);
    if (nodes > INT32_MAX)
        return tg_fail(
            TG_BAD_INPUT,
            "one rank would own %s nodes, and may own 2 billion; use more ranks, or number the nodes "
            "densely from 0",
            tg_count_text(nodes).text);
    *shard = (tg_shard){.partition = s->partition,
                        .memory = {.count = (tg_row)nodes, .width = s->memory_width},
                        .scalers = {s->scalers[0], s->scalers[1]},
                        .first_spare = shape->nodes - shape->spare_nodes,
                        .first = s->growth.first,
                        .end = s->growth.most ? s->growth.end : shape->events,
                        .directed = s->directed,
                        .features_on_disk = s->features_on_disk};
    shard->features[TG_NODE_FEATURES] =
        (tg_table){.count = s->features_on_disk ? 0 : (tg_row)nodes,
                   .width = tg_packed_words(shape->node_dim, shape->node_element)};
    shard->features[TG_EDGE_FEATURES].width = tg_packed_words(shape->edge_dim, shape->edge_element);
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
        if (s->skips[kind]) shard->features[kind].width = 0;
    shard->tally.of = tg_arena_take(&shard->counters, nodes, sizeof *shard->tally.of);
    shard->tally.rows = tg_arena_take(&shard->counters, nodes, sizeof *shard->tally.rows);
    return tg_arena_status(&shard->counters, "reading the data set");
}

tg_status tg_shard_load(tg_shard *shard, tg_dataset *dataset, const tg_shard_settings *settings,
                        tg_backend *backend, const tg_comm *comm)
{
    tg_status status =
        tg_comm_agree(comm, outline(shard, tg_dataset_shape_of(dataset), settings, comm->rank));
    if (status) return status;
    for (int place = 0; place < TG_PLACES; place++) shard->places[place].allocator = &backend->memory[place];
    tg_loader l = {shard, dataset, backend, comm, .first = shard->first, .end = shard->end};
    status = load(&l, settings);
    tg_loader_end(&l);
    if (!settings->growth.most) tg_arena_release(&shard->counters);
    return status;
}

void tg_shard_destroy(tg_shard *shard)
{
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++) tg_feature_file_close(shard->files[kind]);
    tg_adjacency_destroy(&shard->all);
    tg_adjacency_destroy(&shard->kept);
    tg_ring_destroy(&shard->ring);
    tg_arena_release(&shard->host);
    tg_arena_release(&shard->counters);
    for (int place = 0; place < TG_PLACES; place++) tg_arena_release(&shard->places[place]);
}

tg_row tg_shard_event_row(const tg_shard *shard, tg_event event)
{
    return tg_ring_find(&shard->ring, shard->first, event);
}

void tg_shard_clear_memory(const tg_shard *shard, tg_backend *backend)
{
    if (!shard->memory.width) return;
    tg_op op = tg_op_of(TG_OP_ZERO);
    op.rows.y = tg_table_tensor(&shard->memory);
    backend->run(backend, &op, 1);
}
