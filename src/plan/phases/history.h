/* The phases that look at what each source and its candidates have done before. For each TG_ASK that is
 * wanted, a plan asks, the nodes' owners answer, and the plan takes the builder's `history`. */
#pragma once

#include "plan/builder.h"

TG_SCALAR bool tg_history_is_wanted(const tg_model_settings *model, const tg_queries *queries, int ask)
{
    if (ask == TG_ASK_BASELINE) return queries->wants_baseline;
    if (ask == TG_ASK_MARKS) return queries->wants_marks || tg_has(model, TG_LOOKS_UP_PAIRS);
    return tg_has(model, TG_HAS_PAIR_HISTORY);
}

TG_SCALAR bool tg_any_history_is_wanted(const tg_model_settings *model, const tg_queries *queries)
{
    bool any = false;
    for (int ask = 0; ask < TG_ASKS; ask++) any = any || tg_history_is_wanted(model, queries, ask);
    return any;
}

TG_SCALAR size_t tg_history_answer_size(int ask)
{
    return ask == TG_ASK_BASELINE ? sizeof(double)
           : ask == TG_ASK_MARKS  ? sizeof(unsigned)
           : ask == TG_ASK_PAIRS  ? sizeof(tg_pair_record)
                                  : sizeof(tg_node_record);
}

/* A candidate's baseline is the sum of so many answers: a link's pair and destination, or else the source's
 * degree. */
TG_SCALAR int tg_baseline_terms(const tg_model_settings *model)
{
    return tg_classifies(model) ? 1 : 2;
}

/* How many queries a step of so many rows has. */
TG_SCALAR tg_row tg_history_query_count(const tg_model_settings *model, const tg_row *rows, int ask)
{
    if (ask == TG_ASK_BASELINE) return tg_baseline_terms(model) * rows[TG_DIM_CANDIDATES];
    if (ask == TG_ASK_MARKS) return rows[TG_DIM_CANDIDATES];
    if (!tg_has(model, TG_HAS_PAIR_HISTORY)) return 0;
    return ask == TG_ASK_PAIRS   ? rows[TG_DIM_CANDIDATES]
           : ask == TG_ASK_NODES ? rows[TG_DIM_ROOTS]
                                 : TG_RELAYS * rows[TG_DIM_EVENTS];
}

/* ---- Asking ---- */

TG_SCALAR tg_history_query tg_history_query_at(const tg_plan_builder *b, int ask, tg_row i)
{
    const tg_queries *queries = &b->request.queries;
    tg_history_query query = {TG_NO_NODE, 0, TG_NO_NODE};
    if (ask == TG_ASK_NODES) {
        query.node = tg_node_in(b->timed_nodes.keys[i].id);
        query.time = b->timed_nodes.keys[i].with;
    } else if (ask == TG_ASK_RELAYS) {
        query.node = b->relays[i];
        query.time = queries->items[i / TG_RELAYS].time;
    } else {
        const int terms = ask == TG_ASK_BASELINE ? tg_baseline_terms(&b->from->model) : 1;
        const tg_query *item = &queries->items[i / terms / queries->width];
        const tg_node candidate = queries->candidates[i / terms];
        query.node = candidate == TG_NO_NODE || i % terms ? candidate : item->source;
        query.time = item->time;
        if (ask != TG_ASK_BASELINE || (terms == 2 && !(i % terms))) query.partner = candidate;
    }
    return query;
}

/* Returns the number of queries. */
TG_PLANNING tg_row tg_history_ask(const tg_plan_builder *b, int ask, tg_history_query *queries)
{
    const tg_row count = tg_history_query_count(&b->from->model, b->plan->count.rows, ask);
    TG_FOR (b->from->threads, i, count) queries[i] = tg_history_query_at(b, ask, i);
    return count;
}

/* ---- Answering ---- */

TG_PLANNING void tg_history_answer(const tg_plan_builder *b, int ask, const tg_history_query *queries,
                                   void *answers, tg_row count)
{
    const tg_history *history = &b->from->history;
    const tg_history_context context = {history, b->request.step.clock, b->from->pace};
    TG_FOR_UNEVEN (b->from->threads, i, count) {
        const tg_history_query q = queries[i];
        const tg_row row = (tg_row)q.node;
        if (q.node == TG_NO_NODE) continue;
        if (ask == TG_ASK_BASELINE)
            ((double *)answers)[i] = tg_classifies(&b->from->model)
                                         ? (double)tg_degree_before(history->graph, row, q.time)
                                         : tg_recency(&context, row, q.partner, q.time);
        else if (ask == TG_ASK_MARKS)
            ((unsigned *)answers)[i] = tg_pair_marks(history, row, q.partner, q.time, b->request.batch_first);
        else if (ask == TG_ASK_PAIRS)
            tg_record_pair(&context, row, q.partner, q.time, (tg_pair_record *)answers + i);
        else
            tg_record_node(&context, row, q.time, (tg_node_record *)answers + i);
    }
}

/* ---- Taking the answers ---- */

TG_PLANNING void tg_take_baseline(const tg_plan_builder *b)
{
    const int terms = tg_baseline_terms(&b->from->model);
    float *baseline = (float *)tg_plan_port(b->plan, TG_PORT_BASELINE);
    TG_FOR (b->from->threads, c, b->plan->count.rows[TG_DIM_CANDIDATES]) {
        double sum = 0;
        for (int k = 0; k < terms && b->request.queries.candidates[c] != TG_NO_NODE; k++)
            sum += *(const double *)tg_reply_to(&b->history[TG_ASK_BASELINE], terms * c + k);
        baseline[c] = (float)sum;
    }
}

TG_PLANNING void tg_take_marks(const tg_plan_builder *b)
{
    uint8_t *marks = (uint8_t *)tg_plan_port(b->plan, TG_PORT_MARKS);
    float *known =
        tg_has(&b->from->model, TG_LOOKS_UP_PAIRS) ? (float *)tg_plan_port(b->plan, TG_PORT_HISTORY) : NULL;
    TG_FOR (1, c, b->plan->count.rows[TG_DIM_CANDIDATES]) {
        if (marks[c] != TG_NO_CANDIDATE)
            marks[c] = (uint8_t) * (const unsigned *)tg_reply_to(&b->history[TG_ASK_MARKS], c);
        if (known) known[c] = marks[c] & TG_MET_IN_EARLIER_BATCH ? 1 : 0;
    }
}

TG_SCALAR const tg_node_record *tg_root_record(const tg_plan_builder *b, int map, tg_row row)
{
    return (const tg_node_record *)tg_reply_to(&b->history[TG_ASK_NODES], tg_plan_index(b->plan, map)[row]);
}

TG_SCALAR const tg_pair_record *tg_candidate_record(const tg_plan_builder *b, tg_row candidate)
{
    return (const tg_pair_record *)tg_reply_to(&b->history[TG_ASK_PAIRS], candidate);
}

/* Where there is no candidate, the pair's, the candidate's and the walks' features are zero. */
TG_SCALAR void tg_describe_candidates(const tg_plan_builder *b, tg_row query, tg_source_walks *walks)
{
    const tg_queries *queries = &b->request.queries;
    tg_source_walks_begin(walks, queries->items[query].source, tg_root_record(b, TG_MAP_SOURCE, query));
    for (tg_row first = TG_RELAYS * query, r = first; r < first + TG_RELAYS && b->relays[r] != TG_NO_NODE;
         r++)
        tg_source_walks_add(walks, r - first, b->relays[r],
                            (const tg_node_record *)tg_reply_to(&b->history[TG_ASK_RELAYS], r));
    for (tg_row c = query * queries->width; c < (query + 1) * queries->width; c++) {
        float *features = (float *)tg_plan_port(b->plan, TG_PORT_HISTORY) + (int64_t)c * TG_PAIR_FEATURES;
        if (queries->candidates[c] != TG_NO_NODE) {
            tg_describe_pair(walks, queries->candidates[c], tg_root_record(b, TG_MAP_CANDIDATE, c),
                             tg_candidate_record(b, c), features);
            continue;
        }
        for (int i = 0; i < TG_PAIR_FEATURES; i++) features[i] = 0;
        tg_describe_as(walks->record->features, TG_NODE_FEATURES_OF_HISTORY, features + TG_FIRST_OF_SOURCE);
    }
}

/* Each query recalls its source's latest event, and then that with each candidate. */
TG_PLANNING void tg_recall_events(tg_plan_builder *b)
{
    const tg_queries *queries = &b->request.queries;
    const int width = queries->width;
    TG_FOR (b->from->threads, i, queries->count) {
        const tg_node source = queries->items[i].source;
        tg_key *keys = b->keys + (int64_t)i * (1 + width);
        *keys++ = tg_event_of_entry(tg_root_record(b, TG_MAP_SOURCE, i)->latest, source);
        for (tg_row c = i * width; c < (i + 1) * width; c++)
            *keys++ = queries->candidates[c] == TG_NO_NODE
                          ? tg_no_key()
                          : tg_event_of_entry(tg_candidate_record(b, c)->latest, source);
    }
    tg_clear(&b->others, b->from->layout.most[TG_DIM_RECALLED]);
    tg_number(&b->others, b->keys, queries->count * (1 + width), b->numbers, NULL);

    tg_row *of_pair = tg_plan_index(b->plan, TG_MAP_PAIR_EVENT),
           *of_source = tg_plan_index(b->plan, TG_MAP_SOURCE_EVENT);
    TG_FOR (1, c, queries->count * width) {
        const tg_row query = c / width;
        of_source[c] = b->numbers[(int64_t)query * (1 + width)];
        of_pair[c] = b->numbers[c + query + 1];
    }
    tg_row *featured = tg_plan_index(b->plan, TG_MAP_RECALLED);
    TG_FOR (1, i, b->others.count) tg_point_at_features(b, featured, i, b->others.keys[i]);
    tg_number_features(b, featured, b->others.count);
    TG_ONCE b->plan->count.rows[TG_DIM_RECALLED] = b->others.count;
}

TG_PLANNING void tg_history_take(tg_plan_builder *b, int ask)
{
    const tg_row queries = b->request.queries.count;
    if (ask == TG_ASK_BASELINE) tg_take_baseline(b);
    if (ask == TG_ASK_MARKS) tg_take_marks(b);
    if (ask == TG_ASK_NODES) {
        TG_FOR (b->from->threads, i, queries)
            tg_relays_of(tg_root_record(b, TG_MAP_SOURCE, i), b->relays + (int64_t)TG_RELAYS * i);
    }
    if (ask != TG_ASK_RELAYS) return;
    TG_FOR_UNEVEN (b->from->threads, i, queries) tg_describe_candidates(b, i, &b->walks[tg_thread()]);
    if (tg_recalls_events(&b->from->model)) tg_recall_events(b);
}
