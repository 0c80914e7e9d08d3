#include "graph/pair_features.h"

#include <assert.h>
#include <math.h>

#include "graph/sampler.h"

static const int node_depths[TG_TRAIL_DEPTHS] = {1, 2, 4, 16}, pair_depths[TG_TRAIL_DEPTHS] = {1, 2, 4, 8};
static const tg_entry no_entry = {.code = TG_NO_ENTRY};

/* These bring the usual counts and ages to within a few units of zero. */
static const float count_scale = 0.5F, age_scale = 0.25F, least_age = 0.01F, typical_log_age = 4;

static float log_count(float count)
{
    return count > 0 ? count_scale * logf(1 + count) : 0;
}

/* An infinite age is that of nothing. */
static float log_age(float age)
{
    return isinf(age) ? 0 : age_scale * (logf(age + least_age) - typical_log_age);
}

static float age_of(const tg_history_context *context, tg_time time, const tg_entry *entry)
{
    const double age = tg_clock_gap(context->clock, time, entry->time) / context->pace;
    return age < 1e30 ? (float)age : 1e30F;
}

static float flag(bool holds)
{
    return holds ? 1 : 0;
}

static float rank_weight(int place)
{
    return 1 / (float)(place + 1);
}

/* ---- Records ---- */

static void note_depth(float *trail, int k, float age)
{
    trail[1 + 2 * k] = 1;
    trail[2 + 2 * k] = log_age(age);
}

/* How many of the latest partners differ from the one before them. */
static float variety_of(const tg_node_record *record)
{
    int changes = 0;
    for (int i = 1; i < record->partner_count; i++) changes += record->partners[i] != record->partners[i - 1];
    return (float)(changes + 1) / (float)(record->partner_count + 1);
}

void tg_record_node(const tg_history_context *context, tg_row row, tg_time time, tg_node_record *record)
{
    const tg_span span = context->history->graph.spans[row];
    const tg_entry *entries = context->history->graph.entries + span.first;
    const int64_t before = tg_entries_before(entries, span.count, time);
    record->latest = before ? entries[before - 1] : no_entry;
    record->partner_count = (int)tg_min(before, TG_PARTNERS);
    record->received = 0;
    for (int i = 0; i < record->partner_count; i++) {
        const tg_entry *entry = &entries[before - 1 - i];
        record->partners[i] = entry->other;
        record->ages[i] = age_of(context, time, entry);
        record->received |= (uint32_t)(entry->code % 2) << i;
    }

    float *next = memset(record->features, 0, sizeof record->features);
    for (tg_role role = 0; role < TG_ROLES; role++, next += TG_TRAIL) {
        const int64_t count = tg_history_count(context->history, row, before, role);
        next[0] = log_count((float)count);
        for (int k = 0; k < TG_TRAIL_DEPTHS && node_depths[k] <= count; k++)
            note_depth(
                next, k,
                age_of(context, time,
                       tg_history_nth(context->history, row, before, role, count + 1 - node_depths[k])));
    }
    next[0] = before ? log_age(age_of(context, time, entries)) : 0;
    next[1] = variety_of(record);
}

static unsigned marks_of(tg_meetings met, int64_t before, tg_time time, tg_event first)
{
    return (before ? TG_MET_BEFORE : 0) |
           (met.count && tg_entry_event(*tg_meeting(met, 0)) < first ? TG_MET_IN_EARLIER_BATCH : 0) |
           (before < met.count && tg_meeting(met, before)->time == time ? TG_MEET_NOW : 0);
}

void tg_record_pair(const tg_history_context *context, tg_row row, tg_node candidate, tg_time time,
                    tg_event first, tg_pair_record *record)
{
    *record = (tg_pair_record){.latest = no_entry};
    float oldest = -1;
    for (tg_role role = 0; role < TG_ROLES; role++) {
        const tg_meetings met = tg_history_meetings(context->history, row, candidate, role);
        const int64_t count = tg_meetings_before(met, time);
        if (role == TG_AS_SOURCE) record->marks = marks_of(met, count, time, first);
        if (!count) continue;
        record->trails[role][0] = log_count((float)count);
        for (int k = 0; k < TG_TRAIL_DEPTHS && pair_depths[k] <= count; k++)
            note_depth(record->trails[role], k,
                       age_of(context, time, tg_meeting(met, count - pair_depths[k])));
        oldest = fmaxf(oldest, age_of(context, time, tg_meeting(met, 0)));
        if (tg_meeting(met, count - 1)->code > record->latest.code)
            record->latest = *tg_meeting(met, count - 1);
    }
    if (oldest >= 0) record->first_age = log_age(oldest);
}

/* ---- Walks ---- */

int tg_relays_of(const tg_node_record *source, tg_node relays[TG_RELAYS])
{
    int count = 0;
    for (int i = 0; i < source->partner_count && count < TG_RELAYS; i++) {
        int known = 0;
        while (known < count && relays[known] != source->partners[i]) known++;
        if (known == count) relays[count++] = source->partners[i];
    }
    return count;
}

/* Where the node is in the table, or would be. */
static int slot_of(const tg_walks *walks, tg_node node)
{
    int slot = (int)((uint64_t)node * 0x9e3779b97f4a7c15U >> 40 & (TG_WALK_SLOTS - 1));
    while (walks->weights[slot] > 0 && walks->nodes[slot] != node) slot = (slot + 1) & (TG_WALK_SLOTS - 1);
    return slot;
}

/* Continues walks of that weight and age to each of a node's partners, but for `back`. */
static void walk_on(tg_walks *walks, const tg_node_record *from, float weight, float age, tg_node back)
{
    for (int i = 0; i < from->partner_count; i++) {
        if (from->partners[i] == back) continue;
        const int slot = slot_of(walks, from->partners[i]);
        const float oldest = from->ages[i] > age ? from->ages[i] : age;
        if (walks->weights[slot] == 0 || oldest < walks->ages[slot]) {
            walks->ages[slot] = oldest;
            walks->received[slot] = from->received >> i & 1;
        }
        walks->nodes[slot] = from->partners[i];
        walks->weights[slot] += weight * rank_weight(i);
    }
}

void tg_source_walks_create(tg_source_walks *from, tg_node source, const tg_node_record *record,
                            const tg_node_record *const relays[TG_RELAYS])
{
    from->source = source;
    from->record = record;
    memset(from->one_step.weights, 0, sizeof from->one_step.weights);
    memset(from->two_steps.weights, 0, sizeof from->two_steps.weights);
    walk_on(&from->one_step, record, 1, 0, TG_NO_NODE);
    tg_node nodes[TG_RELAYS];
    for (int r = 0, count = tg_relays_of(record, nodes); r < count; r++) {
        const int slot = slot_of(&from->one_step, nodes[r]);
        walk_on(&from->two_steps, relays[r], rank_weight(r), from->one_step.ages[slot], source);
    }
}

/* ---- Features ---- */

static float *append(float *features, const void *values, size_t bytes)
{
    return (float *)memcpy(features, values, bytes) + bytes / sizeof *features;
}

/* Whether `node` is the latest partner, or the one before; how often it is among them; and its 1 / rank. */
static float *describe_among(const tg_node_record *record, tg_node node, float *features)
{
    float count = 0, weight = 0;
    for (int i = 0; i < record->partner_count; i++)
        if (record->partners[i] == node) count++, weight += rank_weight(i);
    *features++ = flag(record->partner_count > 0 && record->partners[0] == node);
    *features++ = flag(record->partner_count > 1 && record->partners[1] == node);
    *features++ = log_count(count);
    *features++ = weight;
    return features;
}

typedef struct {
    float count, weight, age;
} meeting;

static void add_walk(meeting *m, float weight, float age)
{
    m->count++;
    m->weight += weight;
    m->age = age < m->age ? age : m->age;
}

static float *describe_walks(meeting m, float *features)
{
    *features++ = flag(m.count > 0);
    *features++ = log_count(m.count);
    *features++ = sqrtf(m.weight);
    *features++ = log_age(m.age);
    return features;
}

/* The walks of two and of three events from the source to a candidate; and of the former, those whose events
 * had one time, and how many there are with each pair of roles. */
static float *describe_meetings(const tg_source_walks *from, const tg_node_record *record, float *features)
{
    meeting two = {.age = INFINITY}, three = two, together = two;
    float by_roles[TG_ROLES * TG_ROLES] = {0};
    for (int i = 0; i < record->partner_count; i++) {
        const tg_walks *walks = &from->one_step;
        const float age = record->ages[i];
        int slot = slot_of(walks, record->partners[i]);
        if (walks->weights[slot] > 0) {
            add_walk(&two, walks->weights[slot] * rank_weight(i),
                     age > walks->ages[slot] ? age : walks->ages[slot]);
            if (age == walks->ages[slot]) add_walk(&together, walks->weights[slot] * rank_weight(i), age);
            by_roles[TG_ROLES * walks->received[slot] + (record->received >> i & 1)]++;
        }
        walks = &from->two_steps;
        slot = slot_of(walks, record->partners[i]);
        if (walks->weights[slot] > 0)
            add_walk(&three, walks->weights[slot] * rank_weight(i),
                     age > walks->ages[slot] ? age : walks->ages[slot]);
    }
    features = describe_walks(together, describe_walks(three, describe_walks(two, features)));
    for (int i = 0; i < TG_COUNT(by_roles); i++) *features++ = log_count(by_roles[i]);
    return features;
}

void tg_pair_features(const tg_source_walks *from, tg_node candidate, const tg_node_record *record,
                      const tg_pair_record *pair, float features[TG_PAIR_FEATURES])
{
    float *next = append(features, pair->trails, sizeof pair->trails);
    *next++ = pair->first_age;
    *next++ = flag(from->source == candidate);
    next = append(next, from->record->features, sizeof record->features);
    next = append(next, record->features, sizeof record->features);
    next = describe_among(from->record, candidate, next);
    next = describe_among(record, from->source, next);
    next = describe_meetings(from, record, next);
    assert(next == features + TG_PAIR_FEATURES);
    (void)next;
}
