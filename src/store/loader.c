#include "store/loader.h"

typedef struct {
    tg_row row;
    bool source;
} endpoint;

typedef struct {
    int64_t row;
    tg_entry entry;
} listing;

static tg_status read_ends(const tg_loader *in, const tg_slice *slice)
{
    const tg_event first = in->first + slice->first;
    const tg_status status = tg_dataset_read_nodes(in->dataset, TG_SOURCES, first, slice->rows, in->sources);
    if (status) return status;
    return tg_dataset_read_nodes(in->dataset, TG_DESTINATIONS, first, slice->rows, in->destinations);
}

/* Sends the slice's next record to the node's owner, and returns its number. */
static tg_row address(const tg_loader *in, tg_slice *slice, tg_node node)
{
    slice->ranks[slice->count] = tg_partition_owner(&in->shard->partition, node);
    return slice->count++;
}

static tg_status file_changed(void)
{
    return tg_fail(TG_FAILED, "a file changed while it was being read");
}

/* ---- Counting ---- */

static tg_status read_endpoints(void *context, tg_slice *slice)
{
    const tg_loader *in = context;
    const tg_partition *partition = &in->shard->partition;
    endpoint *records = slice->records;
    const tg_status status = read_ends(in, slice);
    for (tg_row i = 0; !status && i < slice->rows; i++) {
        const tg_node source = in->sources[i], destination = in->destinations[i];
        records[address(in, slice, source)] = (endpoint){tg_partition_row(partition, source), true};
        if (destination != source && !in->shard->directed)
            records[address(in, slice, destination)] =
                (endpoint){tg_partition_row(partition, destination), false};
    }
    return status;
}

static tg_status count_endpoints(void *context, const void *records, tg_row count)
{
    tg_loader *in = context;
    tg_degrees *tally = &in->shard->tally;
    for (const endpoint *e = records; e < (const endpoint *)records + count; e++) {
        if (!tally->of[e->row]++) tally->rows[tally->count++] = e->row;
        in->sourced += e->source;
    }
    return TG_OK;
}

tg_status tg_loader_count(tg_loader *in)
{
    const tg_row slice =
        tg_slice_rows(in->comm, in->end - in->first, sizeof(float)); /* no record is smaller */
    in->sources = tg_arena_take(&in->arena, slice, sizeof(tg_node));
    in->destinations = tg_arena_take(&in->arena, slice, sizeof(tg_node));
    in->times = tg_arena_take(&in->arena, slice, sizeof(tg_time));
    const tg_status status = tg_comm_agree(in->comm, tg_arena_status(&in->arena, "reading the data set"));
    const tg_dealer dealer = {in->end - in->first, sizeof(endpoint), 2, read_endpoints, count_endpoints};
    return status ? status : tg_deal(in->comm, &dealer, in);
}

void tg_loader_end(tg_loader *in)
{
    for (tg_degrees *tally = &in->shard->tally; tally->count;) tally->of[tally->rows[--tally->count]] = 0;
    tg_arena_release(&in->arena);
}

/* ---- Entries ---- */

static tg_status read_listings(void *context, tg_slice *slice)
{
    const tg_loader *in = context;
    const tg_partition *partition = &in->shard->partition;
    const tg_event first = in->first + slice->first;
    listing *records = slice->records;
    tg_status status = read_ends(in, slice);
    if (!status) status = tg_dataset_read_times(in->dataset, first, slice->rows, in->times);
    for (tg_row i = 0; !status && i < slice->rows; i++) {
        const tg_node source = in->sources[i], destination = in->destinations[i];
        const int64_t code = 2 * (first + i);
        records[address(in, slice, source)] =
            (listing){tg_partition_row(partition, source), {destination, in->times[i], code}};
        if (destination != source && !in->shard->directed)
            records[address(in, slice, destination)] =
                (listing){tg_partition_row(partition, destination), {source, in->times[i], code + 1}};
    }
    return status;
}

static tg_status take_listings(void *context, const void *records, tg_row count)
{
    tg_loader *in = context;
    const tg_ring *ring = &in->shard->ring;
    for (const listing *r = records; r < (const listing *)records + count; r++) {
        const tg_status status = tg_graph_append(&in->shard->all.host, (tg_row)r->row, r->entry);
        if (status) return status;
        if (!ring->events || r->entry.code % 2) continue;
        if (in->placed == in->sourced) return file_changed();
        ring->events[tg_ring_row(ring, ring->count + in->placed++)] = tg_entry_event(r->entry);
    }
    return TG_OK;
}

tg_status tg_loader_list(tg_loader *in)
{
    const tg_dealer dealer = {in->end - in->first, sizeof(listing), 2, read_listings, take_listings};
    in->placed = 0;
    return tg_deal(in->comm, &dealer, in);
}

/* ---- Features ---- */

/* Those that stay on disk are read too, to be checked, but go nowhere. */
static tg_status read_features(void *context, tg_slice *slice)
{
    const tg_loader *in = context;
    const tg_event first = in->first + slice->first;
    const tg_status status = tg_dataset_read_nodes(in->dataset, TG_SOURCES, first, slice->rows, in->sources);
    if (status) return status;
    for (tg_row i = 0; !in->shard->features_on_disk && i < slice->rows; i++)
        address(in, slice, in->sources[i]);
    return tg_dataset_read_packed(in->dataset, TG_EDGE_FEATURES, first, slice->rows, slice->records);
}

static tg_status take_features(void *context, const void *rows, tg_row count)
{
    tg_loader *in = context;
    if (count > in->sourced - in->placed) return file_changed();
    in->placed += count;
    tg_ring_push(&in->shard->ring, &in->shard->features[TG_EDGE_FEATURES], rows, count, in->backend,
                 in->comm);
    return TG_OK;
}

tg_status tg_loader_features(tg_loader *in)
{
    const size_t row_bytes = (size_t)in->shard->features[TG_EDGE_FEATURES].width * sizeof(float);
    const tg_dealer dealer = {in->end - in->first, row_bytes, 1, read_features, take_features};
    in->placed = 0;
    return row_bytes ? tg_deal(in->comm, &dealer, in) : TG_OK;
}
