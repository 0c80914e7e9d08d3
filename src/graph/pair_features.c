#include "graph/pair_features.h"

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

static void note_age(const tg_historian *h, tg_time time, const tg_entry *entry, float *pair)
{
    const double age = fmin(tg_clock_gap(h->clock, time, entry->time) / h->pace, 1e30);
    pair[0] = 1;
    pair[1] = age_scale * (logf((float)age + least_age) - typical_log_age);
}

void tg_record_node(const tg_historian *h, tg_row row, tg_time time, tg_node_record *record)
{
    const tg_span span = h->history->graph.spans[row];
    const tg_entry *entries = h->history->graph.entries + span.first;
    const int64_t before = tg_entries_before(entries, span.count, time);
    memset(record->trails, 0, sizeof record->trails);
    for (tg_role role = 0; role < TG_ROLES; role++) {
        const int64_t count = tg_history_count(h->history, row, before, role);
        record->trails[role][0] = log_count((float)count);
        for (int k = 0; k < TG_TRAIL_DEPTHS && node_depths[k] <= count; k++)
            note_age(h, time, tg_history_nth(h->history, row, before, role, count + 1 - node_depths[k]),
                     &record->trails[role][1 + 2 * k]);
    }
    record->latest = before ? entries[before - 1] : no_entry;
    record->partner_count = (int)tg_min(before, TG_PARTNERS);
    for (int i = 0; i < record->partner_count; i++) record->partners[i] = entries[before - 1 - i].other;
}

static unsigned marks_of(tg_meetings met, int64_t before, tg_time time, tg_event first)
{
    return (before ? TG_MET_BEFORE : 0) |
           (met.count && tg_entry_event(*tg_meeting(met, 0)) < first ? TG_MET_IN_EARLIER_STEP : 0) |
           (before < met.count && tg_meeting(met, before)->time == time ? TG_MEET_NOW : 0);
}

void tg_record_pair(const tg_historian *h, tg_row row, tg_node candidate, tg_time time, tg_event first,
                    tg_pair_record *record)
{
    *record = (tg_pair_record){.latest = no_entry};
    for (tg_role role = 0; role < TG_ROLES; role++) {
        const tg_meetings met = tg_history_meetings(h->history, row, candidate, role);
        const int64_t count = tg_meetings_before(met, time);
        if (role == TG_AS_SOURCE) record->marks = marks_of(met, count, time, first);
        record->trails[role][0] = log_count((float)count);
        for (int k = 0; k < TG_TRAIL_DEPTHS && pair_depths[k] <= count; k++)
            note_age(h, time, tg_meeting(met, count - pair_depths[k]), &record->trails[role][1 + 2 * k]);
        if (count && tg_meeting(met, count - 1)->code > record->latest.code)
            record->latest = *tg_meeting(met, count - 1);
    }
}

/* Where the node is in the table, or would be. */
static int slot_of(const tg_asker *asker, tg_node node)
{
    const int slots = TG_COUNT(asker->nodes);
    int slot = (int)((uint64_t)node * 0x9e3779b97f4a7c15U >> 32 & (slots - 1));
    while (asker->weights[slot] > 0 && asker->nodes[slot] != node) slot = (slot + 1) & (slots - 1);
    return slot;
}

void tg_asker_create(tg_asker *asker, tg_node source, const tg_node_record *record)
{
    asker->source = source;
    asker->record = record;
    memset(asker->weights, 0, sizeof asker->weights);
    for (int i = 0; i < record->partner_count; i++) {
        const int slot = slot_of(asker, record->partners[i]);
        asker->nodes[slot] = record->partners[i];
        asker->weights[slot] += 1 / (float)(i + 1);
    }
}

/* Whether `node` is the latest partner, or the one before; how often it is among them; and its 1 / rank. */
static float *describe_among(const tg_node_record *record, tg_node node, float *features)
{
    float count = 0, weight = 0;
    for (int i = 0; i < record->partner_count; i++)
        if (record->partners[i] == node) count++, weight += 1 / (float)(i + 1);
    *features++ = record->partner_count > 0 && record->partners[0] == node ? 1 : 0;
    *features++ = record->partner_count > 1 && record->partners[1] == node ? 1 : 0;
    *features++ = log_count(count);
    *features++ = weight;
    return features;
}

static float *describe_common(const tg_asker *asker, const tg_node_record *record, float *features)
{
    float count = 0, weight = 0;
    for (int i = 0; i < record->partner_count; i++) {
        const float theirs = asker->weights[slot_of(asker, record->partners[i])];
        if (theirs > 0) count++, weight += theirs / (float)(i + 1);
    }
    *features++ = log_count(count);
    *features++ = sqrtf(weight);
    return features;
}

static float *append_trails(const float trails[TG_ROLES][TG_TRAIL], float *features)
{
    memcpy(features, trails, sizeof(float[TG_ROLES][TG_TRAIL]));
    return features + (ptrdiff_t)TG_ROLES * TG_TRAIL;
}

void tg_pair_features(const tg_asker *asker, tg_node candidate, const tg_node_record *record,
                      const tg_pair_record *pair, float features[TG_PAIR_FEATURES])
{
    float *next = append_trails(pair->trails, features);
    next = append_trails(asker->record->trails, next);
    next = append_trails(record->trails, next);
    next = describe_among(asker->record, candidate, next);
    next = describe_among(record, asker->source, next);
    next = describe_common(asker, record, next);
    *next = asker->source == candidate ? 1 : 0;
}
