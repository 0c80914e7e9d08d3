/* After the counts and the degrees come arrays with an item for each entry, without the pool's gaps. */
#include "store/graph_file.h"

static const char name[] = "graph";

/* ---- The key ---- */

uint64_t tg_store_partition_key(const tg_store *store)
{
    const tg_partition *partition = &store->partition;
    const tg_node nodes = partition->homes && partition->parts > 1 ? store->first_spare : 0;
    return tg_hash_bytes(0, partition->homes, (size_t)nodes * sizeof *partition->homes);
}

static uint64_t values_key(const tg_store_contents *contents, const tg_dataset_shape *shape)
{
    const tg_value_columns columns = contents->values.columns;
    const tg_scaling *s = contents->values.scaling;
    if (!columns.count) return 0;
    const tg_labels *labels = contents->values.labels;
    const size_t scaled = (size_t)s->features[TG_EDGE_FEATURES].columns;
    uint64_t key = tg_hash_values(0, columns.labels, columns.outcomes, columns.count, s->has_outcomes);
    if (columns.labels)
        key = tg_hash_bytes(key, labels->values, (size_t)labels->classes * sizeof *labels->values);
    key = tg_hash_bytes(key, s->outcomes, sizeof s->outcomes);
    key = tg_hash_bytes(key, s->summarized, sizeof s->summarized);
    key = tg_hash_bytes(key, s->features[TG_EDGE_FEATURES].center, 2 * scaled * sizeof(float));
    return tg_hash_bytes(key, s->dropped[TG_EDGE_FEATURES], (size_t)shape->edge_dim * sizeof(bool));
}

static uint64_t key_of(const tg_store *store)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(store->dataset);
    const bool has_ring = store->features[TG_EDGE_FEATURES].width && !store->settings.features_on_disk;
    return tg_hash_values(tg_mix_pair(tg_store_partition_key(store), values_key(&store->contents, shape)),
                          store->settings.directed, shape->types > 0, store->contents.by_relation, has_ring);
}

/* ---- Reading ---- */

bool tg_graph_file_open(tg_graph_file *f, const tg_store *store, tg_event first, tg_event end)
{
    *f = (tg_graph_file){0};
    tg_index_file *file = &f->file;
    if (!tg_index_open(file, tg_store_index(store), name, key_of(store))) return false;
    tg_index_read(file, &f->counts, sizeof f->counts);
    file->is_good &= file->extent.first <= first && first <= file->extent.events &&
                     file->extent.events <= end && f->counts.rows <= store->memory.count;
    /* Similar nodes are found in the events that are loaded first. */
    file->is_good &= !store->contents.similarity || file->extent.events >= store->contents.train_end;
    f->degrees = tg_arena_take(&f->arena, file->is_good ? f->counts.rows : 0, sizeof *f->degrees);
    file->is_good &= !f->arena.failed;
    tg_index_read(file, f->degrees, (size_t)f->counts.rows * sizeof *f->degrees);
    return tg_index_agree(file);
}

void tg_graph_file_close(tg_graph_file *f)
{
    tg_index_close(&f->file);
    tg_arena_release(&f->arena);
}

void tg_graph_file_count(const tg_graph_file *f, tg_loader *l)
{
    tg_degrees *tally = &l->store->tally;
    for (tg_row row = 0; row < f->counts.rows; row++) {
        if (f->degrees[row] && !tally->of[row]) tally->rows[tally->count++] = row;
        tally->of[row] += f->degrees[row];
    }
    l->sourced += f->counts.sourced;
}

/* The items arrive at the front, and move to their nodes' places from the last node back. */
static void read_by_entry(tg_graph_file *f, const tg_graph *graph, void *array, size_t item_size)
{
    int64_t before = f->counts.entries;
    const bool has_gaps = graph->used > before;
    if (!array || !(has_gaps ? tg_index_read : tg_index_map)(&f->file, array, (size_t)before * item_size))
        return;
    for (int64_t row = has_gaps ? f->counts.rows : 0; row--;) {
        before -= f->degrees[row];
        if (f->degrees[row] && graph->spans[row].first != before)
            memmove((char *)array + (size_t)graph->spans[row].first * item_size,
                    (char *)array + (size_t)before * item_size, (size_t)f->degrees[row] * item_size);
    }
}

bool tg_graph_file_read(tg_graph_file *f, tg_store *store)
{
    const tg_graph *graph = &store->all.host;
    read_by_entry(f, graph, graph->entries, sizeof *graph->entries);
    read_by_entry(f, graph, graph->values, (size_t)graph->width * sizeof *graph->values);
    if (store->ring.events)
        tg_index_read(&f->file, store->ring.events, (size_t)f->counts.sourced * sizeof(tg_event));
    if (!tg_index_agree(&f->file)) return false;
    for (tg_row row = 0; row < f->counts.rows; row++) graph->spans[row].count = f->degrees[row];
    return true;
}

bool tg_graph_file_read_history(tg_graph_file *f, tg_store *store)
{
    tg_adjacency *a = &store->all;
    if (f->counts.has_history) tg_history_reserve(&a->history, &a->host, a->by_relation, &a->index);
    f->file.is_good &= f->counts.has_history && !a->index.failed;
    read_by_entry(f, &a->host, a->history.order, sizeof(uint32_t));
    read_by_entry(f, &a->host, a->history.sourced, sizeof(uint32_t));
    read_by_entry(f, &a->host, a->history.by_relation, sizeof(uint32_t));
    if (!tg_index_agree(&f->file)) tg_arena_release(&a->index);
    return f->file.is_good;
}

/* ---- Writing ---- */

bool tg_graph_file_is_due(const tg_store *store, tg_index index, tg_event indexed_end)
{
    return tg_index_is_due(index, store->end - tg_max(indexed_end, store->first), store->end - store->first);
}

static void write_by_entry(tg_index_file *file, const tg_graph *graph, const void *array, size_t item_size)
{
    for (const tg_span *span = graph->spans; array && span < graph->spans + graph->nodes; span++)
        tg_index_append(file, (const char *)array + (size_t)span->first * item_size,
                        (size_t)span->count * item_size);
    tg_index_end_array(file);
}

void tg_graph_file_write(const tg_store *store, tg_index index)
{
    const tg_adjacency *a = &store->all;
    const tg_graph *graph = &a->host;
    const tg_ring *ring = &store->ring;
    tg_graph_file f = {.counts = {.sourced = ring->count, .has_history = a->indexed}};
    for (tg_row row = 0; row < graph->nodes; row++) {
        f.counts.entries += graph->spans[row].count;
        if (graph->spans[row].count) f.counts.rows = row + 1;
    }
    tg_index_file *file = &f.file;
    tg_index_create(file, index, name, key_of(store), (tg_index_extent){store->first, store->end, 0});
    tg_index_write(file, &f.counts, sizeof f.counts);
    for (tg_row row = 0; row < f.counts.rows; row++)
        tg_index_append(file, &graph->spans[row].count, sizeof *f.degrees);
    tg_index_end_array(file);
    write_by_entry(file, graph, graph->entries, sizeof *graph->entries);
    write_by_entry(file, graph, graph->values, (size_t)graph->width * sizeof *graph->values);
    for (tg_row place = 0; ring->events && place < ring->count; place++)
        tg_index_append(file, &ring->events[tg_ring_row(ring, place)], sizeof(tg_event));
    tg_index_end_array(file);
    if (a->indexed) {
        write_by_entry(file, graph, a->history.order, sizeof(uint32_t));
        write_by_entry(file, graph, a->history.sourced, sizeof(uint32_t));
        write_by_entry(file, graph, a->history.by_relation, sizeof(uint32_t));
    }
    tg_index_finish(file);
}
