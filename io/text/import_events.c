/* Each input's events, into the staging. */
#include "io/text/state.h"

#include <inttypes.h>

#include "base/random.h"
#include "io/text/table.h"

enum { DIGEST_DIGITS = 16 };

typedef struct {
    tg_import_state *import;
    tg_row_split split; /* of the whole input, unless a column gives it */
    bool first;         /* of the inputs that have events */
    bool dates, in_memory;
    tg_bundle bundle;
    tg_rows rows;
    tg_table_layout layout;
    tg_array_file array;
    int index_column; /* gives an event's row of the array; -1 where that is its place */

    uint64_t digest; /* of the events, in any order and whatever their form */
    int64_t good, late;
    char first_late[TG_MESSAGE_SIZE];
} source;

static uint64_t mix_text(uint64_t state, const char *text)
{
    while (*text) state = (state ^ (unsigned char)*text++) * 0x100000001b3U;
    return tg_mix(state);
}

/* A category's code depends on the other inputs, so its text is left out. */
static uint64_t digest_of(const tg_table_entry *entry, const tg_fields *fields)
{
    uint64_t state =
        mix_text(mix_text(tg_mix((uint64_t)entry->moment.stamp.integer), entry->ends[0]), entry->ends[1]);
    if (entry->type) state = mix_text(state, entry->type);
    for (int i = 0; i < fields->count; i++) {
        uint32_t bits = 0;
        if (!fields->field[i].category) memcpy(&bits, &entry->values[i], sizeof bits);
        state = 31 * state + bits;
    }
    return tg_mix(state);
}

static tg_status add_array_row(source *s, tg_table_entry *entry)
{
    int64_t row = entry->number + s->bundle.padded;
    const char *index = s->index_column < 0 ? NULL : entry->row->cells[s->index_column];
    if (index && !tg_parse_index(index, &row))
        return tg_fail(TG_BAD_INPUT, "idx is '%.60s', and no row of %s", index, s->array.path);
    if (row >= s->array.rows)
        return tg_fail(TG_BAD_INPUT,
                       "this event's features would be row %" PRId64 " of %s, which has %s rows", row,
                       s->array.path, tg_count_text(s->array.rows).text);
    return tg_fields_copy_row(&s->import->edges.fields, &s->array, row,
                              entry->values + s->layout.field_count);
}

static tg_status check_numbers(const tg_import_state *import, const tg_table_entry *entry)
{
    for (int i = 0; i < 2; i++) {
        int64_t node = 0;
        if (!tg_parse_index(entry->ends[i], &node) || node >= INT32_MAX)
            return tg_fail(TG_BAD_INPUT,
                           "the id '%.60s' is not a node's number from 0 to 2^31 - 2, as it must be "
                           "since %s has no names",
                           entry->ends[i], import->output);
    }
    return TG_OK;
}

/* Counts an event that isn't after the base's last one, and returns whether it is before. */
static bool count_late(source *s, const tg_table_entry *entry, tg_stamp stamp)
{
    const tg_base *base = &s->import->base;
    const bool integer = base->shape.clock.integer;
    const uint64_t ordinal = tg_stamp_ordinal(stamp, integer), last = tg_stamp_ordinal(base->last, integer);

    if (ordinal >= last || s->late++) return ordinal < last;
    const int column = tg_columns_find(s->layout.kinds, s->layout.width, TG_COLUMN_TIME);
    tg_time_text room;
    tg_message_set("%.60s is before the data set's last event, at %s",
                   tg_layout_time(&s->layout, entry->row, column, &room),
                   (s->layout.notation.date_format ? tg_date_text : tg_stamp_text)(
                       tg_clock_starting_at(base->last, integer), 0)
                       .text);
    tg_table_entry_refuse(&s->layout, entry->row, column, TG_BAD_INPUT);
    snprintf(s->first_late, sizeof s->first_late, "%s", tg_message());
    return true;
}

static tg_status check_jump(source *s, const tg_table_entry *entry)
{
    tg_jumps *jumps = &s->import->jumps;
    const tg_moment moment = entry->moment;
    bool for_now = false;
    const tg_status status =
        tg_jumps_see(jumps, moment.integer ? (double)moment.stamp.integer : moment.stamp.real, &for_now);
    if (!for_now) return status;
    jumps->mixed =
        tg_line_of("%s, line %" PRId64 ": %s", s->layout.sample.name, entry->row->line, tg_message());
    return TG_OK;
}

static tg_status take_event(void *context, tg_table_entry *entry)
{
    source *s = context;
    tg_import_state *import = s->import;
    tg_stamp stamp;
    tg_status status = tg_staging_stamp(&import->staging, entry->moment, &stamp);
    if (!status && !import->settings.allow_jumps) status = check_jump(s, entry);
    if (!status && s->array.path) status = add_array_row(s, entry);
    if (!status && import->base.numbered) status = check_numbers(import, entry);
    if (status) return status;
    s->good++;
    s->digest += digest_of(entry, &import->edges.fields);
    if (import->base.shape.events) {
        if (count_late(s, entry, stamp) && import->settings.late != TG_LATE_CLAMP) return TG_OK;
        entry->split = TG_TRAIN_ROWS;
    } else if (import->settings.val || import->settings.test) {
        entry->split = s->split;
    }
    status = tg_staging_add(&import->staging, entry, stamp);
    return status ? status : tg_spool_add(&import->edges.fields.spool, entry->values);
}

/* The first input settles whether events have a column of that kind. */
static void settle_column(source *s, tg_column_kind kind, bool *has)
{
    const int column = tg_columns_find(s->layout.kinds, s->layout.width, kind);
    if (s->first && !s->import->base.shape.events) *has = column >= 0;
    if (*has || column < 0) return;
    s->layout.kinds[column] = TG_COLUMN_SKIP;
    tg_note("note: the %ss are left out, since the earlier events have none", tg_column_kind_names[kind]);
}

/* Later inputs have the first one's columns and sides. */
static tg_status find_layout(source *s)
{
    tg_import_state *import = s->import;
    const tg_precedent *like = tg_schema_precedent(&import->edges);
    tg_import_settings settings = import->settings;
    settings.input = s->bundle.events.text;
    if (!s->in_memory) settings.source = NULL;
    if (!like && !settings.columns) settings.columns = s->bundle.columns;
    if (!s->first && !import->base.shape.events) settings.columns = NULL;
    settings.bipartite |= s->bundle.bipartite && !settings.no_bipartite;
    if (import->edges.settled) {
        settings.bipartite = import->staging.bipartite;
        settings.no_bipartite = !settings.bipartite;
    }
    tg_status status = tg_import_check_source(import, settings.input);
    if (!status) status = tg_rows_open(&s->rows, &settings);
    if (!status) status = tg_layout_find(&s->layout, &s->rows, &settings, like);
    if (status) return status;
    settle_column(s, TG_COLUMN_TYPE, &import->staging.has_types);
    settle_column(s, TG_COLUMN_OUTCOME, &import->staging.has_outcomes);
    if (import->staging.has_types && tg_columns_find(s->layout.kinds, s->layout.width, TG_COLUMN_TYPE) < 0)
        return tg_fail(
            TG_BAD_INPUT,
            "%s has no column of types, as the earlier events have; call it type, or pick it with {columns}",
            s->layout.sample.name);
    tg_layout_report(&s->layout, !s->first);
    import->staging.bipartite = s->layout.bipartite;
    import->has_splits |= tg_columns_find(s->layout.kinds, s->layout.width, TG_COLUMN_SPLIT) >= 0;
    s->dates |= s->layout.notation.date_format != NULL;
    if (tg_columns_find(s->layout.kinds, s->layout.width, TG_COLUMN_LABEL) < 0) return TG_OK;
    tg_import_expect_labels(import, &s->layout);
    if (import->base.shape.events && !import->base.shape.has_labels)
        tg_note("note: the labels are left out, since %s has none", import->output);
    else
        tg_staging_expect_labels(&import->staging);
    return TG_OK;
}

static tg_status open_array(source *s)
{
    const char *given = s->import->settings.edge_features,
               *path = given ? given : s->bundle.edge_features.text;
    if (!*path) return TG_OK;
    s->bundle.padded &= !given;
    s->index_column = -1;
    for (int i = 0; s->bundle.padded && i < s->layout.width; i++)
        if (!strcmp(s->layout.names[i], "idx")) s->index_column = i;
    tg_status status = tg_import_check_source(s->import, path);
    if (!status) status = tg_array_open(&s->array, path);
    if (!status && !given)
        status = tg_schema_check_sibling(&s->import->edges, s->layout.field_count, &s->array);
    if (!status && s->array.path)
        tg_note("  %s: %d edge feature%s%s", path, s->array.columns, s->array.columns == 1 ? "" : "s",
                s->bundle.padded ? ", without the padding row" : "");
    return status;
}

static tg_status check_array(const source *s, int64_t rows)
{
    if (!s->array.path || s->index_column >= 0 || s->array.rows == rows + s->bundle.padded) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "%s has %s rows, but %s has %s events", s->array.path,
                   tg_count_text(s->array.rows).text, s->layout.sample.name, tg_count_text(rows).text);
}

static tg_status record_input(source *s)
{
    tg_dictionary *inputs = &s->import->inputs;
    char entry[DIGEST_DIGITS + 1 + sizeof(tg_path)];
    snprintf(entry, sizeof entry, "%016" PRIx64 " %s", s->digest, s->layout.sample.name);
    int32_t code = 0;
    for (; code < inputs->count; code++) {
        const char *earlier = tg_dictionary_text(inputs, code);
        if (strncmp(earlier, entry, DIGEST_DIGITS + 1) != 0) continue;
        const bool is_renamed = strcmp(earlier, entry) != 0;
        return tg_fail(TG_BAD_INPUT, "%s was already added%s%s, with the same events", s->layout.sample.name,
                       is_renamed ? " as " : "", is_renamed ? earlier + DIGEST_DIGITS + 1 : "");
    }
    return tg_dictionary_add(inputs, entry, &code);
}

static tg_status settle_late(const source *s)
{
    const int late = s->import->settings.late;
    if (s->late && late == TG_LATE_REFUSE && s->good == 1) return tg_fail(TG_BAD_INPUT, "%s", s->first_late);
    if (s->late && late == TG_LATE_REFUSE)
        return tg_fail(TG_BAD_INPUT,
                       "%s. Of %s events, %s are late; {late} drop leaves them out, and {late} clamp "
                       "gives them that time",
                       s->first_late, tg_count_text(s->good).text, tg_count_text(s->late).text);
    if (s->late)
        tg_note("  late events %s: %s",
                late == TG_LATE_DROP ? "dropped" : "moved to the data set's last time",
                tg_count_text(s->late).text);
    return TG_OK;
}

static tg_status read_table(source *s)
{
    tg_import_state *import = s->import;
    int64_t rows = 0;
    int32_t code = 0;
    tg_status status = open_array(s);
    if (!status)
        status = tg_schema_take(&import->edges, &s->layout, s->array.path ? &s->array : NULL,
                                tg_import_spool_place(import));
    if (!status) status = tg_table_read(&s->rows, &s->layout, &import->edges.fields, take_event, s, &rows);
    if (!status) status = check_array(s, rows);
    if (!status) status = record_input(s);
    if (!status) status = settle_late(s);
    if (!status && *s->bundle.labels.text && !import->settings.labels)
        status = tg_dictionary_add(&import->label_files, s->bundle.labels.text, &code);
    if (*s->bundle.node_features.text) import->node_sibling = s->bundle.node_features;
    s->first = false;
    return status;
}

/* An input without events is no fault among others, or in an append. */
static tg_status read_input(source *s, const char *input, tg_row_split split, bool alone)
{
    if (!input) return TG_OK;
    *s = (source){.import = s->import, .split = split, .first = s->first, .dates = s->dates};
    const tg_import_settings *settings = &s->import->settings;
    s->in_memory = settings->source && input == settings->input;
    tg_status status = s->in_memory ? tg_path_format(&s->bundle.events, "%s", input)
                                    : tg_bundle_find(&s->bundle, input, settings);
    if (!status) status = find_layout(s);
    if (!status) status = read_table(s);
    if (s->layout.empty && (!alone || s->import->base.shape.events)) {
        tg_note("note: %s has no events", s->layout.sample.name);
        status = TG_OK;
    }
    tg_array_close(&s->array);
    tg_layout_destroy(&s->layout);
    tg_rows_close(&s->rows);
    return status;
}

tg_status tg_import_read_events(tg_import_state *import)
{
    const tg_import_settings *settings = &import->settings;
    const char *const *more = settings->more_inputs;
    import->has_splits = settings->val || settings->test;
    const bool alone = !(more && *more) && !import->has_splits;
    if (settings->edge_features && !alone)
        return tg_fail(TG_BAD_INPUT,
                       "{edge-features} goes with the rows of one input, and there are several");
    import->edges.fields.missing = (tg_missing)settings->missing;
    if (import->base.shape.events) tg_jumps_follow(&import->jumps, &import->base.shape, import->base.last);
    source s = {.import = import, .first = true};
    tg_status status = read_input(&s, settings->input, TG_TRAIN_ROWS, alone);
    for (; !status && more && *more; more++) status = read_input(&s, *more, TG_TRAIN_ROWS, alone);
    if (!status) status = read_input(&s, settings->val, TG_VAL_ROWS, alone);
    if (!status) status = read_input(&s, settings->test, TG_TEST_ROWS, alone);
    if (!status) status = tg_jumps_finish(&import->jumps);
    if (!status) status = tg_staging_flush(&import->staging);
    if (!status)
        tg_staging_note_doubts(&import->staging, import->base.known_ids,
                               s.dates || import->base.shape.events);
    return status;
}
