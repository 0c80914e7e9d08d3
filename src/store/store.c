/* Creating a store, and its first load. */
#include "store/store.h"

#include "comm/host_memory.h"
#include "partition/choose.h"
#include "store/graph_file.h"

tg_store_contents tg_store_contents_for(const tg_model *model, const tg_data *data)
{
    const tg_model_settings *s = &model->settings;
    const int64_t together = tg_min(data->settings.batch_size, tg_min(data->shape->events, INT32_MAX / 8));
    return (tg_store_contents){
        .memory = model->memory,
        .version_rows = tg_has(s, TG_HAS_MEMORY) && tg_scores_batches_together(s, &data->settings)
                            ? 2 * (tg_row)together
                            : 0,
        .skips = {[TG_EDGE_FEATURES] = !s->edge_dim, [TG_NODE_FEATURES] = !s->node_dim},
        .history = tg_history_width(s) > 0,
        .by_relation = tg_reads_relations(s),
        .similarity = s->mitigate,
        .values = {s->values, &data->scaling, &data->labels},
        .scaling = tg_scales_features(&data->settings.scaling) ? &data->scaling : NULL,
        .scale_variant = s->scale_variant,
        .scaled_in_steps = {[TG_EDGE_FEATURES] = s->scales_edges, [TG_NODE_FEATURES] = s->scales_nodes},
        .held_out = data->local.held_out.size ? &data->local.held_out : NULL,
        .train_end = data->split.train_end,
        .fingerprint = data->local.fingerprint};
}

/* ---- Creating ---- */

static tg_status shape_features(tg_store *store, tg_feature_kind kind, int columns, tg_element element)
{
    const tg_store_contents *contents = &store->contents;
    if (!columns || contents->skips[kind]) return TG_OK;
    store->features[kind].width = tg_packed_words(columns, element);
    if (!contents->scaling) return TG_OK;
    const tg_mirror table = tg_workspace_mirror(&store->workspace, 3 * (int64_t)columns, sizeof(float));
    const tg_status status = tg_workspace_status(&store->workspace, "the features' statistics");
    if (status) return status;
    tg_scaling_fill_table(contents->scaling, kind, columns, table.host);
    tg_mirror_upload(store->backend, TG_QUEUE_STEP, table, 0, 3 * (size_t)columns * sizeof(float));
    store->scalers[kind] = (tg_scaler){table.device, contents->scale_variant};
    return TG_OK;
}

static tg_status shape_tables(tg_store *store)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(store->dataset);
    tg_status status = tg_store_count_rows(store, &store->memory.count);
    store->memory.width = store->contents.memory.width;
    store->memory.spare = store->contents.version_rows;
    store->features[TG_NODE_FEATURES].count = store->settings.features_on_disk ? 0 : store->memory.count;
    store->first_spare = shape->nodes - shape->spare_nodes;
    if (!status) status = shape_features(store, TG_EDGE_FEATURES, shape->edge_dim, shape->edge_element);
    return status ? status : shape_features(store, TG_NODE_FEATURES, shape->node_dim, shape->node_element);
}

tg_status tg_store_create(tg_store *store, tg_dataset *dataset, const tg_store_settings *settings,
                          tg_store_contents contents, tg_backend *backend, const tg_comm *comm)
{
    *store = (tg_store){comm, backend, dataset, *settings, contents, .workspace = tg_workspace_for(backend)};
    store->all.host.width = store->kept.host.width = contents.values.columns.count;
    store->all.by_relation = store->kept.by_relation = contents.by_relation;
    const tg_status status = tg_partition_choose(&store->partition, settings->partition, dataset,
                                                 contents.fingerprint, comm, &store->workspace.host);
    return status ? status : tg_comm_agree(comm, shape_tables(store));
}

void tg_store_destroy(tg_store *store)
{
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++) tg_feature_file_close(store->files[kind]);
    tg_sliced_memory_destroy(&store->sliced);
    tg_replica_destroy(&store->replica);
    tg_adjacency_destroy(&store->all);
    tg_adjacency_destroy(&store->kept);
    tg_ring_destroy(&store->ring);
    tg_workspace_release(&store->workspace);
    tg_arena_release(&store->counters);
    tg_arena_release(&store->memory_arena);
    tg_arena_release(&store->feature_arena);
}

/* ---- Room ---- */

/* A rank expects its share of the events to come, and an eighth more where shares can differ. Returns the
 * rows of edge features. */
static int64_t estimate(const tg_loader *l, int64_t expected)
{
    tg_store *store = l->store;
    size_t *bytes = store->placement.bytes;
    const int64_t share = tg_ceil_div(tg_max(0, expected - (l->end - l->first)), store->comm->size);
    const int64_t coming = share + (store->comm->size > 1 ? share / 8 : 0);
    const int width = store->settings.features_on_disk ? 0 : store->features[TG_EDGE_FEATURES].width;
    bytes[TG_HOLD_MEMORY] = tg_table_bytes(&store->memory);
    bytes[TG_HOLD_NODE_FEATURES] = tg_table_bytes(&store->features[TG_NODE_FEATURES]);
    bytes[TG_HOLD_EDGE_FEATURES] = (size_t)(l->sourced + coming) * (size_t)width * sizeof(float);
    /* An event has two entries, and a pool that grows has about as much to spare as it holds. */
    bytes[TG_HOLD_GRAPH] = tg_graph_bytes(&store->all.host) + (size_t)coming * 4 * sizeof(tg_entry);
    if (store->contents.held_out) bytes[TG_HOLD_GRAPH] *= 2; /* at most */
    return width ? l->sourced + coming : 0;
}

/* Of the graph and the tables, now that this rank's share and their places are known. Pinned memory is
 * touched as it is taken, and the CPU's rows of edge features as their events come. */
static tg_status check_host_memory(const tg_loader *l)
{
    const tg_store *store = l->store;
    const bool separate = store->backend->separate;
    double bytes[TG_HOLDINGS], entries = 0;
    for (int i = 0; i < TG_HOLDINGS; i++)
        bytes[i] =
            !separate || store->placement.place[i] == TG_PLACE_PINNED ? (double)store->placement.bytes[i] : 0;
    if (!separate && !store->settings.features_on_disk)
        bytes[TG_HOLD_EDGE_FEATURES] =
            sizeof(float) * (double)l->sourced * store->features[TG_EDGE_FEATURES].width;
    for (tg_row i = 0; i < store->tally.count; i++) entries += (double)store->tally.of[store->tally.rows[i]];
    const double indexed = store->contents.history ? (double)tg_adjacency_index_bytes(&store->all) : 0;
    const tg_memory_need needs[] = {
        {entries * (sizeof(tg_entry) + indexed), "the graph (use more hosts)"},
        {bytes[TG_HOLD_MEMORY], "the node memory (use more hosts, or train with a lower {dim})"},
        {bytes[TG_HOLD_NODE_FEATURES], "the node features (use {features-on-disk}, or more hosts)"},
        {bytes[TG_HOLD_EDGE_FEATURES], "the edge features (use {features-on-disk}, or more hosts)"}};
    return tg_host_memory_check(store->comm, needs, TG_COUNT(needs));
}

/* Takes the memory of the graph on the host, and of each table in its place. */
static tg_status make_room(const tg_loader *l, int64_t expected)
{
    tg_store *store = l->store;
    tg_backend *backend = store->backend;
    tg_table *edges = &store->features[TG_EDGE_FEATURES], *nodes = &store->features[TG_NODE_FEATURES];
    tg_status status = (expected ? tg_graph_repack : tg_graph_reserve)(&store->all.host, store->memory.count,
                                                                       store->tally.of);
    const int64_t featured = estimate(l, expected);
    if (!status) status = tg_placement_choose(&store->placement, store->settings.placement, backend);
    status = tg_comm_agree(store->comm, status);
    if (!status) status = check_host_memory(l);
    if (status) return status;

    const tg_place *place = store->placement.place;
    store->all.copy.allocator = store->kept.copy.allocator = &backend->memory[place[TG_HOLD_GRAPH]];
    store->ring.device.allocator = &backend->memory[place[TG_HOLD_EDGE_FEATURES]];
    store->memory_arena.allocator = tg_memory_allocator(&store->memory, backend, place[TG_HOLD_MEMORY]);
    store->feature_arena.allocator = &backend->memory[place[TG_HOLD_NODE_FEATURES]];
    const bool lists = store->comm->size > 1 && edges->width && !store->settings.features_on_disk;
    status = tg_table_resize(&store->memory, store->memory.count, &store->memory_arena, backend, store->comm);
    if (!status) status = tg_table_resize(nodes, nodes->count, &store->feature_arena, backend, store->comm);
    return status ? status : tg_ring_resize(&store->ring, edges, featured, lists, backend, store->comm);
}

/* ---- Graphs ---- */

static bool is_kept(const tg_store_contents *s, tg_entry entry)
{
    return tg_entry_event(entry) < s->train_end && !tg_pool_has(s->held_out, entry.other);
}

/* Counts the kept entries of this rank's nodes in `degrees`; or, without those, lists them. */
static tg_status visit_kept(tg_store *store, int64_t *degrees)
{
    const tg_store_contents *s = &store->contents;
    const tg_graph *all = &store->all.host;
    tg_status status = TG_OK;
    for (tg_node node = 0; node < store->partition.nodes; node++) {
        if (tg_partition_owner(&store->partition, node) != store->comm->rank ||
            tg_pool_has(s->held_out, node))
            continue;
        const tg_row row = tg_partition_row(&store->partition, node);
        const tg_entry *entries = all->entries + all->spans[row].first;
        for (int64_t i = 0; !status && i < all->spans[row].count; i++) {
            if (!is_kept(s, entries[i])) continue;
            if (degrees)
                degrees[row]++;
            else
                status = tg_graph_append(&store->kept.host, row, entries[i]);
        }
    }
    return status;
}

static tg_status find_kept(tg_store *store)
{
    int64_t *degrees = store->tally.of;
    memset(degrees, 0, (size_t)store->all.host.nodes * sizeof *degrees);
    tg_status status = visit_kept(store, degrees);
    if (!status) status = tg_graph_reserve(&store->kept.host, store->all.host.nodes, degrees);
    return status ? status : visit_kept(store, NULL);
}

/* With a `file`, the entries and their values have come from that. */
static tg_status complete_graphs(tg_loader *l, tg_graph_file *file)
{
    tg_store *store = l->store;
    const tg_comm *comm = store->comm;
    const tg_store_contents *contents = &store->contents;
    tg_status status = tg_comm_agree(comm, contents->held_out ? find_kept(store) : TG_OK);
    if (!status && !file) status = tg_loader_values(l);
    if (!status && contents->similarity)
        status =
            tg_similarity_find(&store->similarity, contents->held_out ? &store->kept.host : &store->all.host,
                               contents->train_end, tg_dataset_shape_of(store->dataset)->clock,
                               &store->partition, comm, &store->workspace.host);
    if (status) return status;
    store->kept.indexed = contents->history;
    status = tg_comm_agree(comm, tg_adjacency_publish(&store->all, store->backend, comm));
    if (!status && file && (!contents->history || tg_graph_file_read_history(file, store)))
        store->indexed_end = l->end;
    if (!status && contents->history) status = tg_adjacency_index(&store->all, store->backend->host_threads);
    if (!status && contents->held_out) status = tg_adjacency_publish(&store->kept, store->backend, comm);
    return tg_comm_agree(comm, status);
}

/* ---- Node features ---- */

static tg_status read_node_features(void *context, tg_slice *slice)
{
    const tg_store *store = context;
    if (!store->settings.features_on_disk) tg_slice_to_owners(slice, &store->partition);
    return tg_dataset_read_packed(store->dataset, TG_NODE_FEATURES, slice->first, slice->rows,
                                  slice->records);
}

static tg_status load_node_features(tg_store *store)
{
    tg_table *table = &store->features[TG_NODE_FEATURES];
    const tg_status status =
        tg_table_fill(table, store->backend, store->comm, store->partition.nodes, read_node_features, store);
    if (!status)
        tg_table_scale(table, 0, table->count, tg_loading_scaler(store, TG_NODE_FEATURES), store->backend);
    tg_backend_drain(store->backend, store->comm);
    return status;
}

static tg_status open_files(tg_store *store)
{
    tg_status status = TG_OK;
    for (tg_feature_kind kind = 0; !status && store->settings.features_on_disk && kind < TG_FEATURE_KINDS;
         kind++)
        if (store->features[kind].width)
            status = tg_feature_file_open(&store->files[kind], store->dataset, kind);
    return status;
}

/* ---- The whole ---- */

/* With a `file`, it makes room for all the events, but loads only those of the file, unless that is damaged.
 */
static tg_status load(tg_loader *l, tg_graph_file *file, int64_t expected)
{
    tg_store *store = l->store;
    tg_status status = tg_loader_count_from(l, file ? file->file.extent.events : l->first);
    if (!status && file) tg_graph_file_count(file, l);
    if (!status) status = tg_comm_agree(store->comm, make_room(l, expected));
    if (status) return status;
    if (file && !tg_graph_file_read(file, store)) file = NULL;
    if (file)
        l->end = file->file.extent.events;
    else
        status = tg_loader_fill(l);
    store->first = l->first;
    store->end = l->end;
    if (!status) status = complete_graphs(l, file);
    if (!status) status = tg_loader_features(l);
    return status ? status : load_node_features(store);
}

tg_status tg_store_load(tg_store *store, tg_event first, tg_event end, int64_t expected)
{
    tg_graph_file file;
    const bool is_indexed = tg_graph_file_open(&file, store, first, end);
    tg_loader l = {store, is_indexed ? file.file.extent.first : first, .end = end};
    tg_status status = load(&l, is_indexed ? &file : NULL, expected);
    tg_loader_end(&l);
    tg_graph_file_close(&file);
    if (!status) status = tg_store_retain(store, first);
    if (!status) status = tg_store_append(store, end);
    tg_arena_release(&store->counters); /* most stores never grow */
    return status ? status : tg_comm_agree(store->comm, open_files(store));
}

tg_row tg_store_event_row(const tg_store *store, tg_event event)
{
    return tg_ring_find(&store->ring, store->first, event);
}

bool tg_store_has_features_at_hand(const tg_store *store)
{
    return store->features[TG_EDGE_FEATURES].width && !store->files[TG_EDGE_FEATURES] &&
           store->placement.place[TG_HOLD_EDGE_FEATURES] == TG_PLACE_DEVICE &&
           tg_dataset_shape_of(store->dataset)->edge_element == TG_FLOAT32;
}

tg_memory_view tg_store_memory_for(const tg_store *store, const tg_batches *batches)
{
    if (batches && batches->slices && tg_store_has_memory(store))
        return tg_sliced_memory_view(&store->sliced);
    return (tg_memory_view){&store->memory, &store->partition, NULL, store->comm->size == 1};
}

void tg_store_clear_memory(const tg_store *store)
{
    tg_table_clear(&store->memory, store->backend);
}
