/* The nodes stand in tiers: node = tier * communities + seat. Each community has one member in every tier,
 * and low tiers are drawn far more often, which makes the hubs. Now and then a tier changes its seating, so
 * communities turn over a member at a time. Which communities are busy moves round too.
 *
 * An event either is new, and mostly stays inside a community, or repeats the pair of a recent event. Nothing
 * is remembered: a repeat finds its pair by drawing that earlier event again. */
#include "io/hdf5/generate.h"

#include <math.h>

#include "base/progress.h"
#include "base/random.h"
#include "base/system.h"
#include "io/hdf5/dataset_writer.h"

static const double repeat_share = 0.7, reply_share = 0.3, outsider_share = 0.1;

/* Spans in events per node, so that a node's life is alike at every size. */
enum { REPEAT_REACH = 4, FASHION_CYCLE = 30, SEATING_SPAN = 40 };

/* The mean time from one event to the next. */
enum { TICKS = 10 };

/* What a subject's blocks of random bits are for. Noise takes all blocks from its own on. */
enum { BLOCK_HISTORY, BLOCK_PAIR, BLOCK_NODE_NOISE = 1 << 20, BLOCK_EDGE_NOISE = 2 << 20 };

typedef struct {
    uint64_t key, seating_key, signature_key;
    int64_t nodes, communities, tiers;
    double log_reach;
} world;

typedef struct {
    tg_node source, destination;
    int64_t community;
} pair;

static world world_of(const tg_generate_settings *settings)
{
    const uint64_t key = (uint64_t)settings->seed;
    const int64_t communities = tg_max(1, llround(sqrt((double)settings->nodes) / 2));
    return (world){.key = key,
                   .seating_key = tg_mix_pair(key, 1),
                   .signature_key = tg_mix_pair(key, 2),
                   .nodes = settings->nodes,
                   .communities = communities,
                   .tiers = tg_ceil_div(settings->nodes, communities),
                   .log_reach = log(REPEAT_REACH * (double)settings->nodes)};
}

static tg_random_block draw(const world *w, int64_t subject, uint32_t block)
{
    return tg_random(w->key, TG_DRAW_GENERATE, (uint64_t)subject, block);
}

/* A number below `bound`, with small ones favoured: half of all draws fall in the first sixteenth. */
static int64_t skewed_below(uint32_t word, int64_t bound)
{
    const double unit = tg_random_unit(word);
    return (int64_t)(unit * unit * unit * unit * (double)bound);
}

/* The seat of community 0 in `tier` at the time of `event`; the others follow it round. Half of the tiers
 * never move, and the rest each do at moments of their own. */
static int64_t first_seat(const world *w, int64_t tier, tg_event event)
{
    const uint64_t habit = tg_mix_pair(w->seating_key, (uint64_t)tier);
    const uint64_t span = SEATING_SPAN * (uint64_t)w->nodes;
    const uint64_t era = habit & 1 ? ((uint64_t)event + (habit >> 8)) / span : 0;
    return (int64_t)(tg_mix_pair(habit, era) % (uint64_t)w->communities);
}

static tg_node draw_member(const world *w, int64_t community, tg_event event, uint32_t word)
{
    const int64_t tier = skewed_below(word, w->tiers);
    const tg_node node = tier * w->communities + (first_seat(w, tier, event) + community) % w->communities;
    return node < w->nodes ? node : node - w->communities; /* the last tier may have empty seats */
}

static int64_t first_community(const world *w, tg_node node)
{
    return (node + w->communities - first_seat(w, node / w->communities, 0)) % w->communities;
}

static pair new_pair(const world *w, tg_event event)
{
    const tg_random_block bits = draw(w, event, BLOCK_PAIR);
    const int64_t fashion = event / tg_ceil_div(FASHION_CYCLE * w->nodes, w->communities);
    const int64_t age = skewed_below(bits.word[0], w->communities);
    const int64_t community = (fashion + w->communities - age) % w->communities;
    const bool outsider = tg_random_unit(bits.word[1]) < outsider_share;
    const tg_node source = draw_member(w, community, event, bits.word[2]);
    const tg_node destination =
        draw_member(w, outsider ? bits.word[1] % w->communities : community, event, bits.word[3]);
    if (source != destination) return (pair){source, destination, community};
    return (pair){source, (source + w->communities) % w->nodes, community};
}

/* Follows repeats back to the event that first drew the pair. `history` is the event's own block. */
static pair pair_of(const world *w, tg_event event, tg_random_block history)
{
    bool reversed = false;
    while (tg_random_unit(history.word[0]) < repeat_share) {
        const int64_t lag = (int64_t)exp(sqrt(tg_random_unit(history.word[1])) * w->log_reach);
        if (lag > event) break;
        reversed ^= tg_random_unit(history.word[2]) < reply_share;
        event -= lag;
        history = draw(w, event, BLOCK_HISTORY);
    }
    const pair first = new_pair(w, event);
    return reversed ? (pair){first.destination, first.source, first.community} : first;
}

/* The community's signature, a pattern of +-1/2, under uniform noise in (-1, 1). */
static void draw_features(const world *w, int64_t community, int64_t subject, uint32_t noise_block, int dim,
                          float *row)
{
    enum { PER_BLOCK = 8 };
    const uint64_t signature = tg_mix_pair(w->signature_key, (uint64_t)community);
    for (int first = 0; first < dim; first += PER_BLOCK) {
        const tg_random_block noise = draw(w, subject, noise_block + (uint32_t)first / PER_BLOCK);
        const uint64_t signs = tg_mix(signature + (uint64_t)first);
        for (int i = 0; i < PER_BLOCK && first + i < dim; i++) {
            const uint32_t half_word = noise.word[i / 2] >> (i % 2 * 16) & 0xffff;
            row[first + i] = (float)(signs >> i & 1) - 1.5F + ((float)half_word + 0.5F) / 32768;
        }
    }
}

static void draw_events(const world *w, tg_event first, int64_t count, int dim, const tg_event_columns *out)
{
    for (int64_t i = 0; i < count; i++) {
        const tg_event event = first + i;
        const tg_random_block history = draw(w, event, BLOCK_HISTORY);
        const pair drawn = pair_of(w, event, history);
        out->sources[i] = drawn.source;
        out->destinations[i] = drawn.destination;
        out->stamps[i].integer = TICKS * event + history.word[3] % (TICKS + 1); /* a few tie with the next */
        draw_features(w, drawn.community, event, BLOCK_EDGE_NOISE, dim, out->features + i * dim);
    }
}

static tg_status write_events(const world *w, const tg_dataset_shape *shape, tg_dataset_writer *writer)
{
    tg_arena arena = {0};
    const tg_event_columns columns = tg_event_columns_take(&arena, shape, 0);
    tg_status status = tg_arena_status(&arena, "generating events");
    const tg_progress progress = tg_progress_begin("generating", shape->events, "events");
    for (tg_event first = 0; !status && first < shape->events; first += columns.capacity) {
        const int64_t count = tg_min(columns.capacity, shape->events - first);
        draw_events(w, first, count, shape->edge_dim, &columns);
        status = tg_dataset_write_events(writer, first, count, &columns);
        tg_progress_show(&progress, (double)(first + count));
    }
    tg_progress_end();
    tg_arena_release(&arena);
    return status;
}

static tg_status write_node_features(const world *w, int dim, tg_dataset_writer *writer)
{
    const size_t row_bytes = (size_t)dim * sizeof(float);
    const int64_t chunk = tg_min(w->nodes, tg_chunk_rows(row_bytes));
    tg_arena arena = {0};
    float *rows = tg_arena_take(&arena, chunk, row_bytes);
    tg_status status = tg_arena_status(&arena, "generating node features");
    for (tg_node first = 0; !status && first < w->nodes; first += chunk) {
        const int64_t count = tg_min(chunk, w->nodes - first);
        for (int64_t i = 0; i < count; i++)
            draw_features(w, first_community(w, first + i), first + i, BLOCK_NODE_NOISE, dim, rows + i * dim);
        status = tg_dataset_write_node_features(writer, first, count, rows);
    }
    tg_arena_release(&arena);
    return status;
}

tg_status tg_generate(const tg_generate_settings *settings, const char *path)
{
    const world w = world_of(settings);
    const tg_dataset_shape shape = {.events = settings->events,
                                    .nodes = settings->nodes,
                                    .edge_dim = (int)settings->edge_dim,
                                    .node_dim = (int)settings->node_dim,
                                    .clock.integer = true};
    tg_dataset_writer *writer = NULL;
    tg_status status = tg_dataset_create(&writer, path, &shape);
    if (!status) tg_dataset_set_integer(writer, "/generate", "seed", settings->seed);
    if (!status) status = write_events(&w, &shape, writer);
    if (!status && shape.node_dim) status = write_node_features(&w, shape.node_dim, writer);
    return tg_dataset_finish(writer, status);
}
