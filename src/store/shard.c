/* Loading takes two passes over the events, one to count and one to fill, so that nothing is ever moved. */
#include "store/shard.h"

typedef struct {
    tg_row row;
    bool source;
} endpoint;

typedef struct {
    int64_t row;
    tg_entry entry;
} listing;

typedef struct {
    tg_shard *shard;
    tg_dataset *dataset;
    const tg_shard_settings *settings;
    tg_node *sources, *destinations; /* of a slice */
    tg_time *times;
    int64_t *degrees; /* by row */
    int64_t sourced;  /* events whose source this rank owns */
} loading;

static tg_status read_ends(const loading *l, const tg_slice *slice)
{
    const tg_status status =
        tg_dataset_read_nodes(l->dataset, TG_SOURCES, slice->first, slice->rows, l->sources);
    if (status) return status;
    return tg_dataset_read_nodes(l->dataset, TG_DESTINATIONS, slice->first, slice->rows, l->destinations);
}

/* Sends the slice's next record to the node's owner, and returns its number. */
static tg_row address(const loading *l, tg_slice *slice, tg_node node)
{
    slice->ranks[slice->count] = tg_partition_owner(&l->shard->partition, node);
    return slice->count++;
}

static tg_status read_endpoints(void *context, tg_slice *slice)
{
    const loading *l = context;
    const tg_partition *partition = &l->shard->partition;
    endpoint *records = slice->records;
    const tg_status status = read_ends(l, slice);
    for (tg_row i = 0; !status && i < slice->rows; i++) {
        const tg_node source = l->sources[i], destination = l->destinations[i];
        records[address(l, slice, source)] = (endpoint){tg_partition_row(partition, source), true};
        if (destination != source && !l->settings->directed)
            records[address(l, slice, destination)] =
                (endpoint){tg_partition_row(partition, destination), false};
    }
    return status;
}

static tg_status count_endpoints(void *context, const void *records, tg_row count)
{
    loading *l = context;
    for (const endpoint *e = records; e < (const endpoint *)records + count; e++) {
        l->degrees[e->row]++;
        l->sourced += e->source;
    }
    return TG_OK;
}

static tg_status read_listings(void *context, tg_slice *slice)
{
    const loading *l = context;
    const tg_partition *partition = &l->shard->partition;
    listing *records = slice->records;
    tg_status status = read_ends(l, slice);
    if (!status) status = tg_dataset_read_times(l->dataset, slice->first, slice->rows, l->times);
    for (tg_row i = 0; !status && i < slice->rows; i++) {
        const tg_node source = l->sources[i], destination = l->destinations[i];
        const int64_t code = 2 * (slice->first + i);
        records[address(l, slice, source)] =
            (listing){tg_partition_row(partition, source), {destination, l->times[i], code}};
        if (destination != source && !l->settings->directed)
            records[address(l, slice, destination)] =
                (listing){tg_partition_row(partition, destination), {source, l->times[i], code + 1}};
    }
    return status;
}

static tg_status take_listings(void *context, const void *records, tg_row count)
{
    loading *l = context;
    tg_shard *shard = l->shard;
    tg_status status = TG_OK;
    for (const listing *r = records; !status && r < (const listing *)records + count; r++) {
        status = tg_graph_append(&shard->all.host, (tg_row)r->row, r->entry);
        if (shard->featured && r->entry.code % 2 == 0 && l->sourced < shard->features[TG_EDGE_FEATURES].count)
            shard->featured[l->sourced++] = tg_entry_event(r->entry);
    }
    return status;
}

/* Features that stay on disk are read too, to be checked, but go nowhere. */
static tg_status read_edge_features(void *context, tg_slice *slice)
{
    const loading *l = context;
    const tg_status status =
        tg_dataset_read_nodes(l->dataset, TG_SOURCES, slice->first, slice->rows, l->sources);
    if (status) return status;
    for (tg_row i = 0; !l->settings->features_on_disk && i < slice->rows; i++)
        address(l, slice, l->sources[i]);
    return tg_dataset_read_packed(l->dataset, TG_EDGE_FEATURES, slice->first, slice->rows, slice->records);
}

static tg_status read_node_features(void *context, tg_slice *slice)
{
    const loading *l = context;
    if (!l->settings->features_on_disk) tg_slice_to_owners(slice, &l->shard->partition);
    return tg_dataset_read_packed(l->dataset, TG_NODE_FEATURES, slice->first, slice->rows, slice->records);
}

static tg_status open_files(const loading *l)
{
    tg_status status = TG_OK;
    for (tg_feature_kind kind = 0; !status && l->settings->features_on_disk && kind < TG_FEATURE_KINDS;
         kind++)
        if (l->shard->features[kind].width)
            status = tg_feature_file_open(&l->shard->files[kind], tg_dataset_path(l->dataset), kind);
    return status;
}

static tg_status too_many(int64_t count, const char *what)
{
    if (count <= INT32_MAX) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "one rank would own %s %s, and may own 2 billion; use more ranks%s",
                   tg_count_text(count).text, what,
                   what[0] == 'n' ? ", or number the nodes densely from 0" : "");
}

/* Takes the memory of the graph on the host, and of each table in its place. */
static tg_status make_room(loading *l, tg_backend *backend)
{
    tg_shard *shard = l->shard;
    const tg_graph *graph = &shard->all.host;
    tg_table *edge_features = &shard->features[TG_EDGE_FEATURES];
    const int64_t featured = edge_features->width && !l->settings->features_on_disk ? l->sourced : 0;
    tg_status status = too_many(featured, "events with features");
    if (!status) status = tg_graph_reserve(&shard->all.host, shard->memory.count, l->degrees);
    if (status) return status;
    edge_features->count = (tg_row)featured;
    if (featured && shard->partition.parts > 1)
        shard->featured = tg_arena_take(&shard->host, featured, sizeof *shard->featured);
    l->sourced = 0;

    tg_table *tables[TG_HOLDINGS] = {[TG_HOLD_MEMORY] = &shard->memory,
                                     [TG_HOLD_NODE_FEATURES] = &shard->features[TG_NODE_FEATURES],
                                     [TG_HOLD_EDGE_FEATURES] = edge_features};
    tg_placement *placement = &shard->placement;
    placement->bytes[TG_HOLD_GRAPH] =
        (size_t)graph->nodes * sizeof(tg_span) + (size_t)graph->used * sizeof(tg_entry);
    if (l->settings->held_out) placement->bytes[TG_HOLD_GRAPH] *= 2; /* at most */
    for (int i = 0; i < TG_HOLDINGS; i++)
        if (tables[i]) placement->bytes[i] = tg_table_bytes(tables[i]);
    status = tg_placement_choose(placement, l->settings->placement, backend);
    for (int i = 0; !status && i < TG_HOLDINGS; i++)
        if (tables[i])
            tables[i]->rows = tg_arena_take(&shard->places[placement->place[i]], 1, placement->bytes[i]);
    return status;
}

static tg_status room_status(const tg_shard *shard)
{
    static const char purpose[] = "this rank's part of the data (use more hosts, or --features-on-disk)";
    tg_status status = tg_arena_status(&shard->host, purpose);
    for (int place = 0; !status && place < TG_PLACES; place++)
        status = tg_arena_status(&shard->places[place], purpose);
    return status;
}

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

static tg_status find_kept(const loading *l, int rank)
{
    tg_shard *shard = l->shard;
    memset(l->degrees, 0, (size_t)shard->all.host.nodes * sizeof *l->degrees);
    tg_status status = visit_kept(shard, l->settings, rank, l->degrees);
    if (!status) status = tg_graph_reserve(&shard->kept.host, shard->all.host.nodes, l->degrees);
    return status ? status : visit_kept(shard, l->settings, rank, NULL);
}

static tg_status publish(const loading *l, tg_adjacency *adjacency, tg_backend *backend, const tg_comm *comm)
{
    tg_shard *shard = l->shard;
    tg_graph *graph = &adjacency->host;
    adjacency->view = tg_graph_view_of(graph);
    if (l->settings->history)
        tg_history_create(&adjacency->history, graph, backend->host_threads, &shard->host);
    if (!backend->separate) return room_status(shard);
    tg_arena *arena = &shard->places[shard->placement.place[TG_HOLD_GRAPH]];
    tg_span *spans = tg_arena_take(arena, graph->nodes, sizeof *spans);
    tg_entry *entries = tg_arena_take(arena, graph->used, sizeof *entries);
    const tg_status status = room_status(shard);
    if (status) return status;
    tg_backend_copy_now(backend, comm, spans, graph->spans, (size_t)graph->nodes * sizeof *spans);
    tg_backend_copy_now(backend, comm, entries, graph->entries, (size_t)graph->used * sizeof *entries);
    adjacency->view = (tg_graph_view){spans, entries};
    if (!l->settings->history) tg_graph_destroy(graph);
    return TG_OK;
}

static tg_status complete_graphs(const loading *l, tg_backend *backend, const tg_comm *comm)
{
    tg_shard *shard = l->shard;
    const tg_shard_settings *s = l->settings;
    tg_status status = tg_comm_agree(comm, s->held_out ? find_kept(l, comm->rank) : TG_OK);
    if (!status && s->similarity)
        status = tg_similarity_find(&shard->similarity, s->held_out ? &shard->kept.host : &shard->all.host,
                                    s->train_end, tg_dataset_shape_of(l->dataset)->clock, &shard->partition,
                                    comm, &shard->host);
    if (status) return status;
    status = publish(l, &shard->all, backend, comm);
    if (!status && s->held_out) status = publish(l, &shard->kept, backend, comm);
    return tg_comm_agree(comm, status);
}

static tg_status load(loading *l, tg_backend *backend, const tg_comm *comm)
{
    tg_shard *shard = l->shard;
    const tg_dataset_shape *shape = tg_dataset_shape_of(l->dataset);
    const tg_dealer counter = {shape->events, sizeof(endpoint), 2, read_endpoints, count_endpoints};
    const tg_dealer lister = {shape->events, sizeof(listing), 2, read_listings, take_listings};
    tg_status status = tg_deal(comm, &counter, l);
    if (!status) status = tg_comm_agree(comm, make_room(l, backend));
    if (!status) status = tg_comm_agree(comm, room_status(shard));
    if (!status) status = tg_deal(comm, &lister, l);
    if (!status) status = complete_graphs(l, backend, comm);

    tg_table *edges = &shard->features[TG_EDGE_FEATURES], *nodes = &shard->features[TG_NODE_FEATURES];
    if (!status) status = tg_table_fill(edges, backend, comm, shape->events, read_edge_features, l);
    if (!status) status = tg_table_fill(nodes, backend, comm, shape->nodes, read_node_features, l);
    return status ? status : tg_comm_agree(comm, open_files(l));
}

tg_status tg_shard_load(tg_shard *shard, tg_dataset *dataset, const tg_shard_settings *settings,
                        tg_backend *backend, const tg_comm *comm)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    shard->partition = settings->partition;
    const int64_t nodes = tg_partition_rows(&shard->partition, comm->rank);
    tg_status status = tg_comm_agree(comm, too_many(nodes, "nodes"));
    if (status) return status;
    shard->memory = (tg_table){.count = (tg_row)nodes, .width = settings->memory_width};
    shard->features[TG_NODE_FEATURES] =
        (tg_table){.count = settings->features_on_disk ? 0 : (tg_row)nodes,
                   .width = tg_packed_words(shape->node_dim, shape->node_element)};
    shard->features[TG_EDGE_FEATURES].width = tg_packed_words(shape->edge_dim, shape->edge_element);
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
        if (settings->skips[kind]) shard->features[kind].width = 0;
    for (int place = 0; place < TG_PLACES; place++) shard->places[place].allocator = &backend->memory[place];

    tg_arena arena = {0};
    const tg_row slice = tg_slice_rows(comm, shape->events, sizeof(float)); /* no record is smaller */
    loading l = {.shard = shard,
                 .dataset = dataset,
                 .settings = settings,
                 .sources = tg_arena_take(&arena, slice, sizeof(tg_node)),
                 .destinations = tg_arena_take(&arena, slice, sizeof(tg_node)),
                 .times = tg_arena_take(&arena, slice, sizeof(tg_time)),
                 .degrees = tg_arena_take(&arena, nodes, sizeof(int64_t))};
    status = tg_comm_agree(comm, tg_arena_status(&arena, "reading the data set"));
    if (!status) status = load(&l, backend, comm);
    tg_arena_release(&arena);
    return status;
}

void tg_shard_destroy(tg_shard *shard)
{
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++) tg_feature_file_close(shard->files[kind]);
    tg_graph_destroy(&shard->all.host);
    tg_graph_destroy(&shard->kept.host);
    tg_arena_release(&shard->host);
    for (int place = 0; place < TG_PLACES; place++) tg_arena_release(&shard->places[place]);
}

tg_row tg_shard_event_row(const tg_shard *shard, tg_event event)
{
    if (!shard->featured) return (tg_row)event;
    const tg_event *low = shard->featured;
    for (tg_row count = shard->features[TG_EDGE_FEATURES].count, half; count > 1; count -= half) {
        half = count / 2;
        low += low[half] <= event ? half : 0;
    }
    return (tg_row)(low - shard->featured);
}

void tg_shard_clear_memory(const tg_shard *shard, tg_backend *backend)
{
    if (!shard->memory.width) return;
    tg_op op = tg_op_of(TG_OP_ZERO);
    op.rows.y = tg_table_tensor(&shard->memory);
    backend->run(backend, &op, 1);
}
