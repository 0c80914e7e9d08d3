#include "train/plan/pairing.h"

#include "graph/pair_features.h"

enum { ROWS_A_TURN = 64 };

typedef struct {
    int64_t row; /* of the node, or of the pair's source */
    tg_time time;
    tg_node candidate;
} query;

void tg_pairing_create(tg_pairing *pairing, const tg_capacity *capacity, tg_channel *channel,
                       tg_workspace *workspace)
{
    const tg_row candidates = capacity->rows[TG_DIM_CANDIDATES];
    const tg_row roots = tg_has(capacity->model, TG_HAS_PAIR_HISTORY) ? capacity->rows[TG_DIM_ROOTS] : 0;
    *pairing = (tg_pairing){.threads = workspace->backend->host_threads};
    tg_inquiry_create(&pairing->pairs, channel, candidates, sizeof(query), sizeof(tg_pair_record),
                      &workspace->host);
    tg_inquiry_create(&pairing->nodes, channel, roots, sizeof(query), sizeof(tg_node_record),
                      &workspace->host);
    const tg_row sources = roots ? capacity->rows[TG_DIM_EVENTS] : 0;
    tg_inquiry_create(&pairing->relays, channel, TG_RELAYS * sources, sizeof(query), sizeof(tg_node_record),
                      &workspace->host);
    pairing->first_relay = tg_arena_take(&workspace->host, sources + 1, sizeof *pairing->first_relay);
    pairing->asked = tg_arena_take(&workspace->host, candidates, sizeof *pairing->asked);
    tg_distinct_create(&pairing->recalled, capacity->rows[TG_DIM_RECALLED], &workspace->host);
}

static void ask(const tg_pairing *pairing, tg_inquiry *inquiry, tg_row i, tg_key about, tg_node candidate)
{
    const tg_partition *partition = pairing->draft->from.partition;
    inquiry->owners[i] = tg_partition_owner(partition, about.id);
    ((query *)inquiry->questions)[i] = (query){tg_partition_row(partition, about.id), about.with, candidate};
}

void tg_pairing_begin(tg_pairing *pairing, tg_draft *draft)
{
    const tg_questions *questions = &draft->plan->questions;
    if (!questions->wants_marks && !tg_history_width(draft->from.model)) return;
    pairing->draft = draft;
    tg_row count = 0;
    for (tg_row c = 0; c < questions->count * questions->width; c++) {
        const tg_question *question = &questions->items[c / questions->width];
        pairing->asked[c] = questions->candidates[c] == TG_NO_NODE ? TG_NO_ROW : count;
        if (pairing->asked[c] != TG_NO_ROW)
            ask(pairing, &pairing->pairs, count++, (tg_key){question->source, question->time},
                questions->candidates[c]);
    }
    tg_inquiry_begin(&pairing->pairs, count);
    pairing->state = TG_PAIRING_PAIRS;
}

static tg_historian historian_of(const tg_draft *draft)
{
    return (tg_historian){&tg_draft_graph(draft)->history, draft->plan->step->clock, draft->from.pace};
}

static void answer_pairs(void *context, const void *questions, void *answers, tg_row count)
{
    const tg_pairing *pairing = context;
    const tg_historian historian = historian_of(pairing->draft);
#pragma omp parallel for schedule(dynamic, ROWS_A_TURN) num_threads(pairing->threads)
    for (tg_row i = 0; i < count; i++) {
        const query *q = (const query *)questions + i;
        tg_record_pair(&historian, (tg_row)q->row, q->candidate, q->time, pairing->draft->plan->batch_first,
                       (tg_pair_record *)answers + i);
    }
}

static void answer_nodes(void *context, const void *questions, void *answers, tg_row count)
{
    const tg_pairing *pairing = context;
    const tg_historian historian = historian_of(pairing->draft);
#pragma omp parallel for schedule(dynamic, ROWS_A_TURN) num_threads(pairing->threads)
    for (tg_row i = 0; i < count; i++) {
        const query *q = (const query *)questions + i;
        tg_record_node(&historian, (tg_row)q->row, q->time, (tg_node_record *)answers + i);
    }
}

/* Where there is no candidate, these two are those of a node without a past. */
static const tg_pair_record *pair_record(const tg_pairing *pairing, tg_row candidate)
{
    static const tg_pair_record blank = {.latest.code = TG_NO_ENTRY};
    const tg_row question = pairing->asked[candidate];
    return question == TG_NO_ROW ? &blank : tg_inquiry_answer(&pairing->pairs, question);
}

static const tg_node_record *node_record(const tg_pairing *pairing, int map, tg_row row)
{
    static const tg_node_record blank = {.latest.code = TG_NO_ENTRY};
    const tg_row root = pairing->draft->plan->maps[map].index[row];
    return root == TG_NO_ROW ? &blank : tg_inquiry_answer(&pairing->nodes, root);
}

static void take_marks(const tg_pairing *pairing)
{
    tg_plan *plan = pairing->draft->plan;
    float *known =
        tg_has(pairing->draft->from.model, TG_LOOKS_UP_PAIRS) ? plan->ports[TG_PORT_HISTORY] : NULL;
    for (tg_row c = 0; c < plan->rows[TG_DIM_CANDIDATES]; c++) {
        plan->questions.marks[c] = (uint8_t)pair_record(pairing, c)->marks;
        if (known) known[c] = plan->questions.marks[c] & TG_MET_IN_EARLIER_BATCH ? 1 : 0;
    }
}

static void ask_of_relays(tg_pairing *pairing)
{
    const tg_questions *questions = &pairing->draft->plan->questions;
    tg_row count = 0;
    for (tg_row i = 0; i < questions->count; i++) {
        tg_node relays[TG_RELAYS];
        for (int r = 0, found = tg_relays_of(node_record(pairing, TG_MAP_SOURCE, i), relays); r < found; r++)
            ask(pairing, &pairing->relays, count++, (tg_key){relays[r], questions->items[i].time},
                TG_NO_NODE);
        pairing->first_relay[i + 1] = count;
    }
    tg_inquiry_begin(&pairing->relays, count);
}

static void take_features(const tg_pairing *pairing)
{
    const tg_questions *questions = &pairing->draft->plan->questions;
    float *features = pairing->draft->plan->ports[TG_PORT_HISTORY];
#pragma omp parallel for schedule(static) num_threads(pairing->threads)
    for (tg_row i = 0; i < questions->count; i++) {
        const tg_node_record *relays[TG_RELAYS] = {0};
        for (tg_row r = pairing->first_relay[i]; r < pairing->first_relay[i + 1]; r++)
            relays[r - pairing->first_relay[i]] = tg_inquiry_answer(&pairing->relays, r);
        tg_asker asker;
        tg_asker_create(&asker, questions->items[i].source, node_record(pairing, TG_MAP_SOURCE, i), relays);
        for (tg_row c = i * questions->width; c < (i + 1) * questions->width; c++)
            tg_pair_features(&asker, questions->candidates[c], node_record(pairing, TG_MAP_CANDIDATE, c),
                             pair_record(pairing, c), features + (int64_t)c * TG_PAIR_FEATURES);
    }
}

/* The place among the recalled events of an entry, if it is one, of `node`'s list. */
static tg_row recall(tg_pairing *pairing, tg_entry entry, tg_node node)
{
    if (entry.code == TG_NO_ENTRY) return TG_NO_ROW;
    const tg_row row = tg_distinct_add(&pairing->recalled, (tg_key){.id = tg_entry_event(entry)});
    pairing->draft->plan->maps[TG_MAP_RECALLED].index[row] = tg_draft_feature_of(pairing->draft, entry, node);
    return row;
}

static void take_events(tg_pairing *pairing)
{
    tg_plan *plan = pairing->draft->plan;
    const tg_questions *questions = &plan->questions;
    tg_row *of_pair = plan->maps[TG_MAP_PAIR_EVENT].index, *of_source = plan->maps[TG_MAP_ASKER_EVENT].index;
    tg_distinct_reset(&pairing->recalled, plan->capacity->rows[TG_DIM_RECALLED]);
    for (tg_row i = 0; of_pair && i < questions->count; i++) {
        const tg_node source = questions->items[i].source;
        const tg_row latest = recall(pairing, node_record(pairing, TG_MAP_SOURCE, i)->latest, source);
        for (tg_row c = i * questions->width; c < (i + 1) * questions->width; c++) {
            of_pair[c] = recall(pairing, pair_record(pairing, c)->latest, source);
            of_source[c] = latest;
        }
    }
    plan->rows[TG_DIM_RECALLED] = pairing->recalled.count;
}

bool tg_pairing_poll(tg_pairing *pairing)
{
    if (pairing->state == TG_PAIRING_PAIRS && tg_inquiry_poll(&pairing->pairs, answer_pairs, pairing)) {
        const tg_distinct *roots = &pairing->draft->pairs;
        take_marks(pairing);
        pairing->state = TG_PAIRING_DONE;
        if (!tg_has(pairing->draft->from.model, TG_HAS_PAIR_HISTORY)) return true;
        for (tg_row i = 0; i < roots->count; i++)
            ask(pairing, &pairing->nodes, i, roots->keys[i], TG_NO_NODE);
        tg_inquiry_begin(&pairing->nodes, roots->count);
        pairing->state = TG_PAIRING_NODES;
    }
    if (pairing->state == TG_PAIRING_NODES && tg_inquiry_poll(&pairing->nodes, answer_nodes, pairing)) {
        ask_of_relays(pairing);
        pairing->state = TG_PAIRING_RELAYS;
    }
    if (pairing->state == TG_PAIRING_RELAYS && tg_inquiry_poll(&pairing->relays, answer_nodes, pairing)) {
        take_features(pairing);
        take_events(pairing);
        pairing->state = TG_PAIRING_DONE;
    }
    return pairing->state == TG_PAIRING_DONE;
}
