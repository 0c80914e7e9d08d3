#include "store/sliced_memory.h"

#include <stdlib.h>

#include "base/text.h"
#include "comm/host_memory.h"
#include "graph/pool.h"

enum { FIRST_ROOM = 1 << 12, MOST_ROOM = 1 << 29 };

static const char purpose[] = "the memory of the time slices (lower {time-slices}, or use more ranks)";

void tg_sliced_memory_create(tg_sliced_memory *m, const tg_time_slices *slices, const tg_partition *partition,
                             int width, tg_placement_choice placement, tg_backend *backend,
                             const tg_comm *comm)
{
    *m = (tg_sliced_memory){slices,
                            partition,
                            comm,
                            backend,
                            .table.width = width,
                            .may_move = placement == TG_PLACE_AUTO,
                            .place = placement == TG_PLACE_AUTO ? TG_PLACE_DEVICE : (tg_place)placement};
}

void tg_sliced_memory_destroy(tg_sliced_memory *m)
{
    tg_row_copier_destroy(&m->copier);
    free(m->inherited.at);
    free(m->shifted.at);
    free(m->merged.at);
    tg_arena_release(&m->finding);
    tg_arena_release(&m->host);
    tg_arena_release(&m->device);
}

/* ---- Looking up ---- */

static int holder_in(const tg_sliced_memory *m, int group, tg_node node)
{
    const int ranks = m->slices->group_ranks;
    return group * ranks + (ranks > 1 ? tg_partition_owner(m->partition, node) % ranks : 0);
}

int tg_sliced_memory_holder(const tg_sliced_memory *m, int64_t id)
{
    return holder_in(m, tg_group_of_slice(m->slices, tg_version_in(id)), tg_node_in(id));
}

tg_row tg_sliced_memory_row(const tg_sliced_memory *m, int64_t id)
{
    return tg_sliced_row(m->rows, tg_node_in(id), tg_version_in(id));
}

/* A key is a node with a slice. Its row is the latest that was written before that slice; or else the one
 * that the group has inherited, which is the node's first; or else the empty one. */
static tg_row row_before(const void *context, tg_key key)
{
    const tg_sliced_memory *m = context;
    const tg_row first = m->rows.first[key.id], row = tg_sliced_row(m->rows, key.id, (int)key.with - 1);
    if (row != TG_EMPTY_ROW) return row > first && !m->rows.uses[row].is_written ? row - 1 : row;
    return first < m->rows.first[key.id + 1] && !m->rows.uses[first].is_written ? first : TG_EMPTY_ROW;
}

/* ---- Laying out ---- */

void tg_sliced_memory_expect(tg_sliced_memory *m, int64_t id)
{
    if (m->written.count == m->written_room && !m->finding.failed) {
        const tg_distinct known = m->written;
        tg_arena larger = {.failed = m->written_room == MOST_ROOM};
        m->written_room = (tg_row)tg_max(FIRST_ROOM, 2 * (int64_t)m->written_room);
        tg_distinct_create(&m->written, m->written_room, &larger);
        if (!larger.failed) tg_distinct_reset(&m->written, m->written_room);
        for (tg_row i = 0; !larger.failed && i < known.count; i++)
            tg_distinct_add(&m->written, known.keys[i]);
        tg_arena_release(&m->finding);
        m->finding = larger;
    }
    if (!m->finding.failed)
        tg_distinct_add(&m->written, (tg_key){tg_node_in(id), (uint64_t)tg_version_in(id)});
}

/* By node: the latest group that writes it, plus one; before this rank's, and of all. */
typedef struct {
    int *earlier, *latest;
    tg_pool just_before; /* the nodes that the slice before this group's first writes */
} writers;

/* Collective. Leaves in `nodes` those that the slices [first, end) write. */
static void unite(const tg_sliced_memory *m, int first, int end, tg_pool *nodes)
{
    const bool has_any = first < m->slices->end && end > m->slices->first;
    memset(nodes->words, 0, (size_t)nodes->word_count * sizeof *nodes->words);
    for (const tg_key *key = m->written.keys; has_any && key < m->written.keys + m->written.count; key++)
        if ((int)key->with >= first && (int)key->with < end) tg_pool_add(nodes, key->id);
    tg_comm_or(m->comm, nodes->words, nodes->word_count);
}

static tg_status find_writers(tg_sliced_memory *m, writers *w)
{
    const tg_time_slices *slices = m->slices;
    const tg_node nodes = m->partition->nodes;
    tg_pool of_group = {0};
    *w = (writers){tg_arena_take(&m->finding, nodes, sizeof(int)),
                   .latest = tg_arena_take(&m->finding, nodes, sizeof(int))};
    tg_pool_reserve(&w->just_before, nodes, &m->finding);
    tg_pool_reserve(&of_group, nodes, &m->finding);
    const tg_status status = tg_comm_agree(m->comm, tg_arena_status(&m->finding, purpose));
    for (int group = 0; !status && group < slices->groups; group++) {
        const int first = tg_first_slice_of(slices, group);
        if (first == slices->first) memcpy(w->earlier, w->latest, (size_t)nodes * sizeof(int));
        unite(m, first - 1, first, first == slices->first ? &w->just_before : &of_group);
        unite(m, first, tg_first_slice_of(slices, group + 1), &of_group);
        for (int64_t word = 0; word < of_group.word_count; word++)
            for (uint64_t bits = of_group.words[word]; bits; bits &= bits - 1)
                w->latest[64 * word + __builtin_ctzll(bits)] = group + 1;
    }
    return status;
}

/* Lists a node's rows from its writes, which begin at `key`, and returns the key after them. */
static const tg_key *list_rows(tg_sliced_memory *m, tg_node node, const tg_key *key, const writers *w)
{
    const tg_time_slices *slices = m->slices;
    const tg_key *const end = m->written.keys + m->written.count;
    const bool first_writes = key < end && key->id == node && (int)key->with == slices->first;
    m->rows.first[node] = m->table.count;
    if (w->earlier[node] && holder_in(m, tg_group_of_slice(slices, slices->first), node) == m->comm->rank)
        m->rows.uses[m->table.count++] =
            (tg_row_use){slices->first, false, !first_writes && tg_pool_has(&w->just_before, node)};
    for (; key < end && key->id == node; key++) {
        const int slice = (int)key->with;
        const bool next_writes = key + 1 < end && key[1].id == node && (int)key[1].with == slice + 1;
        m->rows.uses[m->table.count++] = (tg_row_use){slice, true, false};
        if (!next_writes && slice + 1 < slices->end)
            m->rows.uses[m->table.count++] = (tg_row_use){slice + 1, false, true};
    }
    return key;
}

static tg_status make_rows(tg_sliced_memory *m, const writers *w)
{
    const tg_node nodes = m->partition->nodes;
    int64_t most = 1 + 2 * (int64_t)m->written.count;
    for (tg_node node = 0; node < nodes; node++) most += w->earlier[node] > 0;
    if (most > INT32_MAX / 2)
        return tg_fail(TG_BAD_INPUT,
                       "the time slices of one rank would need %s rows of memory, and may have a "
                       "billion; lower {time-slices}, or use more ranks",
                       tg_count_text(most).text);
    m->rows.first = tg_arena_take(&m->host, nodes + 1, sizeof *m->rows.first);
    m->rows.uses = tg_arena_take(&m->host, most, sizeof *m->rows.uses);
    const tg_status status = tg_arena_status(&m->host, purpose);
    if (status) return status;
    if (m->written.count) qsort(m->written.keys, (size_t)m->written.count, sizeof(tg_key), tg_key_compare);
    m->table.count = TG_EMPTY_ROW + 1;
    const tg_key *key = m->written.keys;
    for (tg_node node = 0; node < nodes; node++) key = list_rows(m, node, key, w);
    m->rows.first[nodes] = m->table.count;
    return TG_OK;
}

static tg_status take_table(tg_sliced_memory *m)
{
    tg_backend *backend = m->backend;
    if (backend->separate && m->may_move && tg_table_bytes(&m->table) > backend->free_bytes(backend) / 2)
        m->place = TG_PLACE_PINNED;
    const tg_memory_need need = {
        backend->separate && m->place != TG_PLACE_PINNED ? 0 : (double)tg_table_bytes(&m->table), purpose};
    const tg_status status = tg_host_memory_check(m->comm, &need, 1);
    if (status) return status;
    m->device.allocator = tg_memory_allocator(&m->table, m->backend, m->place);
    m->table.rows = tg_arena_take(&m->device, 1, tg_table_bytes(&m->table));
    if (backend->separate) {
        m->device_rows.first = tg_backend_duplicate(backend, m->comm, &m->device, m->rows.first,
                                                    (size_t)(m->partition->nodes + 1) * sizeof(tg_row));
        m->device_rows.uses = tg_backend_duplicate(backend, m->comm, &m->device, m->rows.uses,
                                                   (size_t)m->table.count * sizeof(tg_row_use));
    }
    return tg_comm_agree(m->comm, tg_arena_status(&m->device, purpose));
}

/* A row is shifted from an earlier one, so the last go first. */
static tg_status list_copies(tg_sliced_memory *m, const writers *w)
{
    const int rank = m->comm->rank;
    tg_status status = TG_OK;
    for (tg_node node = m->partition->nodes; node--;) {
        const tg_key latest = {node, (uint64_t)m->slices->count};
        if (w->latest[node] && tg_partition_owner(m->partition, node) == rank)
            status = tg_row_copies_add(&m->merged,
                                       (tg_row_copy){latest, holder_in(m, w->latest[node] - 1, node),
                                                     tg_partition_row(m->partition, node)},
                                       status);
        for (tg_row row = m->rows.first[node + 1]; row-- > m->rows.first[node];) {
            const bool inherits = row == m->rows.first[node] && w->earlier[node];
            const tg_row_copy copy =
                inherits ? (tg_row_copy){latest, holder_in(m, w->earlier[node] - 1, node), row}
                         : (tg_row_copy){{node, (uint64_t)m->rows.uses[row].slice}, rank, row};
            status = tg_row_copies_add(inherits ? &m->inherited : &m->shifted, copy, status);
        }
    }
    return status;
}

tg_status tg_sliced_memory_lay_out(tg_sliced_memory *m)
{
    writers w;
    tg_status status = find_writers(m, &w);
    if (!status) status = make_rows(m, &w);
    status = tg_comm_agree(m->comm, status ? status : list_copies(m, &w));
    tg_arena_release(&m->finding);
    if (!status) status = take_table(m);
    if (status) return status;
    tg_row_copies *const lists[] = {&m->inherited, &m->shifted, &m->merged};
    int64_t most = 0;
    for (int i = 0; i < TG_COUNT(lists); i++) {
        tg_row_copies_finish(lists[i], m->comm);
        most = tg_max(most, lists[i]->most);
    }
    return tg_row_copier_create(&m->copier, m->table.width, most, m->backend, m->comm);
}

/* ---- Between epochs ---- */

void tg_sliced_memory_hand_on(tg_sliced_memory *m)
{
    const tg_row_source source = {&m->table, row_before, m};
    tg_row_copier_run(&m->copier, &m->inherited, source, &m->table);
    tg_row_copier_run(&m->copier, &m->shifted, source, &m->table);
}

void tg_sliced_memory_merge(tg_sliced_memory *m, const tg_table *owners)
{
    tg_row_copier_run(&m->copier, &m->merged, (tg_row_source){&m->table, row_before, m}, owners);
}

int64_t tg_sliced_memory_take_bytes(tg_sliced_memory *m)
{
    const int64_t bytes = m->copier.ordered.channel.bytes_sent;
    m->copier.ordered.channel.bytes_sent = 0;
    return bytes;
}
