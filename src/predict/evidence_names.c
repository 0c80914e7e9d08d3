/* These functions follow those of graph/ that make the numbers, in the same order. */
#include "predict/evidence_names.h"

#include <assert.h>

#include "io/text/feature_names.h"

typedef struct {
    const tg_model_settings *model;
    const char *subjects[TG_SUBJECTS], *type;
    tg_feature_name values[TG_MOST_VALUES], *features[TG_FEATURE_KINDS];
    const char *part, *prefix; /* of the coming names */
    tg_evidence_name *next;
    tg_arena *arena;
} naming;

static const char *const role_names[TG_ROLES] = {"as_source", "as_destination"};

/* Gives "" if memory runs out, which sticks in the arena. */
TG_PRINTF(2, 3) static const char *text_of(const naming *n, const char *format, ...)
{
    char text[4 * TG_MAX_ID_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char *kept = tg_arena_take(n->arena, (int64_t)strlen(text) + 1, 1);
    return kept ? memcpy(kept, text, strlen(text) + 1) : "";
}

static void add(naming *n, const char *name)
{
    *n->next++ = (tg_evidence_name){*n->prefix ? text_of(n, "%s.%s", n->prefix, name) : name, n->part};
}

/* `names` are separated by spaces. */
static void add_each(naming *n, const char *names)
{
    for (const char *at = names; *at; at += strspn(at, " ")) {
        const int length = (int)strcspn(at, " ");
        add(n, text_of(n, "%.*s", length, at));
        at += length;
    }
}

/* ---- History ---- */

static void add_trail(naming *n, const char *prefix, int deepest)
{
    n->prefix = prefix;
    add(n, "count");
    for (int k = 0; k < TG_TRAIL_DEPTHS; k++) {
        const int back = k + 1 < TG_TRAIL_DEPTHS ? 1 << k : deepest;
        add_each(n, text_of(n, "has_%d age_%d", back, back));
    }
}

static void add_activity(naming *n, int subject)
{
    const char *name = n->subjects[subject];
    n->part = text_of(n, subject == TG_OF_PAIR ? "earlier events of %s" : "activity of %s", name);
    for (int role = 0; role < TG_ROLES; role++)
        add_trail(n, text_of(n, "%s.%s", name, role_names[role]), subject == TG_OF_PAIR ? 8 : 16);
    n->prefix = name;
    add_each(n, subject == TG_OF_PAIR ? "first_age is_loop" : "first_age partner_changes");
}

static void add_pair_features(naming *n)
{
    static const char *const walks[] = {"two_steps", "three_steps", "two_steps_at_once"};
    add_activity(n, TG_OF_PAIR);
    const char *of_pair = n->part;
    add_activity(n, TG_OF_SOURCE);
    add_activity(n, TG_OF_CANDIDATE);
    n->part = of_pair;
    for (int subject = TG_OF_SOURCE; subject <= TG_OF_CANDIDATE; subject++) {
        n->prefix = text_of(n, "%s.other_end", n->subjects[subject]);
        add_each(n, "is_latest is_second_latest count recency");
    }
    n->part = "shared partners";
    for (int i = 0; i < TG_COUNT(walks); i++) {
        n->prefix = text_of(n, "walks.%s", walks[i]);
        add_each(n, "any count weight age");
    }
    n->prefix = "walks.two_steps";
    add_each(n, "out_out out_in in_out in_in");
}

static void add_cooccurrence(naming *n)
{
    static const char *const weightings[TG_WEIGHTINGS] = {"with_latest", "with_earlier", "with_all"};
    for (int k = 0; k < TG_WEIGHTINGS; k++) {
        n->prefix = text_of(n, "cooccurrence.%s", weightings[k]);
        add_each(n, "soon_after soon_before after before weight count");
    }
    n->prefix = "cooccurrence";
    add_each(n, "overlap share_two share_three most_overlap recent_overlap links");
}

static void add_typed(naming *n)
{
    n->part = text_of(n, "earlier events of that %s", n->type);
    for (int inverse = 0; inverse < TG_ROLES; inverse++) {
        add_trail(n, text_of(n, "%s.same_%s%s", n->subjects[TG_OF_PAIR], n->type, inverse ? "_reversed" : ""),
                  8);
        add_each(n, "recency share");
    }
    for (int subject = TG_OF_SOURCE; subject <= TG_OF_CANDIDATE; subject++)
        add_trail(n, text_of(n, "%s.same_%s", n->subjects[subject], n->type), 16);
}

static void add_summaries(naming *n, int subject)
{
    for (int role = 0; role < TG_ROLES; role++)
        for (int column = 0; column < n->model->values.count; column++) {
            n->part = text_of(n, "earlier %s of %s", n->values[column].column, n->subjects[subject]);
            n->prefix =
                text_of(n, "%s.%s.%s", n->subjects[subject], role_names[role], n->values[column].name);
            add_each(n, "count latest short_mean long_mean mean deviation least most fresh_mean recent_low "
                        "recent_high");
        }
}

static void add_history(naming *n)
{
    const tg_history_columns at = tg_history_columns_of(n->model);
    add_pair_features(n);
    if (at.typed > at.cooccurrence) add_cooccurrence(n);
    if (at.values > at.typed) add_typed(n);
    for (int subject = 0; subject < TG_SUBJECTS; subject++) add_summaries(n, subject);
}

/* ---- The rest ---- */

/* Each belongs to the part of its column, between those words. */
static void add_features(naming *n, const tg_feature_name *features, int count, const char *prefix,
                         const char *before, const char *after)
{
    n->prefix = prefix;
    for (int j = 0; j < count; j++) {
        n->part = text_of(n, "%s%s%s", before, features[j].column, after);
        add(n, features[j].name);
    }
}

static void add_latest_event(naming *n, const char *subject)
{
    add_features(n, n->features[TG_EDGE_FEATURES], n->model->edge_dim, text_of(n, "%s.latest", subject),
                 "earlier ", text_of(n, " of %s", subject));
}

static void add_node_features(naming *n, const char *subject)
{
    add_features(n, n->features[TG_NODE_FEATURES], n->model->node_dim, subject, "",
                 text_of(n, " of %s", subject));
}

static void add_learnt(naming *n, int count, const char *part)
{
    while (count--) *n->next++ = (tg_evidence_name){NULL, part};
}

static void add_steps(naming *n, int count)
{
    const int features = tg_compared_features(n->model), columns = (1 + TG_SUBJECTS) * features;
    for (int j = 0; j < columns; j++)
        add_learnt(n, count / columns, n->values[n->model->values.outcomes + j % features].column);
}

static void add_block(naming *n, tg_evidence_kind kind, int count)
{
    const char *const *subjects = n->subjects;
    const tg_feature_name *features = n->features[TG_EDGE_FEATURES];
    switch (kind) {
    case TG_EVIDENCE_HISTORY: add_history(n); break;
    case TG_EVIDENCE_SOURCE_HISTORY: add_activity(n, TG_OF_SOURCE); break;
    case TG_EVIDENCE_SOURCE_VALUES: add_summaries(n, TG_OF_SOURCE); break;
    case TG_EVIDENCE_OWN_EVENT: add_features(n, features, count, "event", "", ""); break;
    case TG_EVIDENCE_PAIR_EVENT: add_latest_event(n, subjects[TG_OF_PAIR]); break;
    case TG_EVIDENCE_SOURCE_EVENT: add_latest_event(n, subjects[TG_OF_SOURCE]); break;
    case TG_EVIDENCE_SOURCE_NODE: add_node_features(n, subjects[TG_OF_SOURCE]); break;
    case TG_EVIDENCE_CANDIDATE_NODE: add_node_features(n, subjects[TG_OF_CANDIDATE]); break;
    case TG_EVIDENCE_STEPS: add_steps(n, count); break;
    case TG_EVIDENCE_TYPE: add_learnt(n, count, n->type); break;
    case TG_EVIDENCE_MEETINGS:
        add_learnt(n, count, text_of(n, "earlier %s of %s", n->type, subjects[TG_OF_PAIR]));
        break;
    case TG_EVIDENCE_VECTORS:
        add_learnt(n, count, text_of(n, "learned affinity of %s", subjects[TG_OF_PAIR]));
        break;
    default:
        add_features(n, n->values + n->model->values.outcomes, count,
                     text_of(n, "%s.unusual", subjects[kind - TG_EVIDENCE_DEPARTURES]), "", "");
    }
}

static const char *header_of(const tg_ids *ids, tg_column_kind kind, const char *usual)
{
    const int column = ids->table.names ? tg_precedent_column(&ids->table, kind) : -1;
    return column >= 0 && *ids->table.names[column] ? ids->table.names[column] : usual;
}

static void name_values(naming *n, const tg_ids *ids, const tg_labels *labels)
{
    const tg_value_columns columns = n->model->values;
    const char *label = header_of(ids, TG_COLUMN_LABEL, "label");
    const char *outcome = header_of(ids, TG_COLUMN_OUTCOME, "outcome");
    for (int c = 0; c < columns.labels; c++) {
        n->values[c] = (tg_feature_name){label, label, columns.labels > 1};
        if (columns.labels > 1)
            n->values[c].name =
                text_of(n, "%s=%s", label, tg_ids_class(ids, labels->values[c], &(tg_short_text){0}));
    }
    if (columns.outcomes > columns.labels)
        n->values[columns.labels] = (tg_feature_name){outcome, outcome, false};
    for (int c = columns.outcomes; c < columns.count; c++)
        n->values[c] = n->features[TG_EDGE_FEATURES][n->model->summarized[c - columns.outcomes]];
}

tg_status tg_evidence_names(const tg_predictor *p, tg_arena *arena, tg_evidence_name **names)
{
    const tg_model *model = p->instance.model;
    const tg_data *data = &p->instance.data;
    naming n = {&model->settings,
                {header_of(&p->ids, TG_COLUMN_SOURCE, "source"),
                 header_of(&p->ids, TG_COLUMN_DESTINATION, "destination")},
                header_of(&p->ids, TG_COLUMN_TYPE, "type"),
                .arena = arena};
    n.subjects[TG_OF_PAIR] = text_of(&n, "%s-%s", n.subjects[TG_OF_SOURCE], n.subjects[TG_OF_CANDIDATE]);
    *names = n.next = tg_arena_take(arena, model->settings.output_width, sizeof **names);
    tg_status status = tg_arena_status(arena, "the features' names");
    for (tg_feature_kind kind = 0; !status && kind < TG_FEATURE_KINDS; kind++)
        status = tg_feature_names(data->dataset, kind, arena, &n.features[kind]);
    if (status) return status;
    name_values(&n, &p->ids, &data->labels);
    for (const tg_evidence *e = model->evidence; e < model->evidence + model->evidence_count; e++)
        add_block(&n, e->kind, e->rows.columns);
    assert(n.next == *names + model->settings.output_width);
    return tg_arena_status(arena, "the features' names");
}
