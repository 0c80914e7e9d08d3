/* Such a file may have one column and one row, which is too little for an import's guesses. But the data set
 * knows its ids, so the layout is that in which most cells are ids or times. */
#include "data/requests.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "data/request_features.h"
#include "io/text/csv.h"

enum { TRIAL_ROWS = 100, HEADER_MERIT = 4, KNOWN_MERIT = 4 };

typedef struct {
    tg_delimiter delimiter;
    int columns[TG_REQUEST_COLUMNS]; /* negative for none */
    int to_clock;            /* from the time's column to that which the header names as its clock, or 0 */
    int64_t header_line;     /* or 0 */
    int header_width, width; /* the latter of the widest row that was tried */
    int merit;
    bool names_features; /* its header has some of the imported table's */
    bool ambiguous;      /* the imported table's order of columns fits as well as the usual one */
} layout;

typedef struct {
    tg_requests *requests;
    tg_request_file kind;
    tg_side side;
    int ends;
    bool is_converted; /* the table has a header on its first line, and no blank rows to pass over */
    tg_rows rows;
    tg_feature_reader features;
    const char *date_format;

    int64_t unknown, timed, early, first_unknown_line;
    tg_time latest; /* of the rows' own times */
    int32_t first_unknown;
    int64_t unknown_types, first_unknown_type_line;
    int32_t first_unknown_type;
} reader;

/* ---- Cells ---- */

static const char *cell_of(const reader *r, const layout *l, int column)
{
    const tg_text_row *row = &r->rows.row;
    return l->columns[column] >= 0 && l->columns[column] < row->count ? row->cells[l->columns[column]] : "";
}

/* An id as tgpipe's CSV guards it; or else as it is. */
static tg_node find(const reader *r, tg_side side, const char *id)
{
    const tg_ids *ids = r->requests->ids;
    tg_node node = *id == '\'' && tg_csv_needs_guard(id + 1) ? tg_ids_find(ids, side, id + 1) : TG_NO_NODE;
    return node == TG_NO_NODE ? tg_ids_find(ids, side, id) : node;
}

static tg_node node_of(const reader *r, const layout *l, int end)
{
    return find(r, end ? TG_DESTINATION_SIDE : r->side, cell_of(r, l, end));
}

static tg_type type_of(const reader *r, const char *name)
{
    const tg_type_names *types = &r->requests->ids->type_names;
    const tg_type type =
        *name == '\'' && tg_csv_needs_guard(name + 1) ? tg_type_names_find(types, name + 1) : TG_UNKNOWN_TYPE;
    return type == TG_UNKNOWN_TYPE ? tg_type_names_find(types, name) : type;
}

static bool reads_types(const reader *r)
{
    return r->requests->ids->shape.types && r->kind != TG_READ_CANDIDATES;
}

/* Whether a row without a type is refused. */
static bool needs_types(const reader *r)
{
    return reads_types(r) && r->requests->needs_types && !r->requests->settings->type;
}

/* The columns in their usual order, for messages. */
static const char *usual_header(const reader *r)
{
    if (needs_types(r)) return r->ends == 2 ? "source,type,destination,time" : "id,type,time";
    return r->ends == 2 ? "source,destination,time" : "id,time";
}

static int count_known(const reader *r, const layout *l)
{
    int known = 0;
    for (int end = 0; end < r->ends; end++) known += node_of(r, l, end) != TG_NO_NODE;
    return known;
}

/* An id may be a hashtag. */
static bool is_blank_or_comment(const reader *r)
{
    const tg_text_row *row = &r->rows.row;
    const char first = row->raw[strspn(row->raw, " \t")];
    return (!row->filled && !r->is_converted) ||
           ((first == '#' || first == '%') && find(r, TG_EITHER_SIDE, row->cells[0]) == TG_NO_NODE);
}

/* A date's time of day may lie in further cells: between blanks, or if it did in the imported table. */
static const char *time_of(const reader *r, const layout *l, tg_time_text *joined)
{
    const tg_text_row *row = &r->rows.row;
    const tg_ids *ids = r->requests->ids;
    const char *text = cell_of(r, l, TG_REQUEST_TIME);
    const int first = l->columns[TG_REQUEST_TIME] + (l->to_clock ? l->to_clock : 1);
    const bool apart = l->delimiter == TG_BLANKS || tg_precedent_column(&ids->table, TG_COLUMN_CLOCK) >= 0;
    if (!apart || !*text || strchr(text, ':') || first >= row->count || !strchr(row->cells[first], ':'))
        return text;
    const int count = (int)tg_max(1, tg_count_clock_cells(row->cells + first, row->count - first));
    *joined->text = '\0';
    tg_time_text_add(joined, text);
    for (int i = 0; i < count; i++) tg_time_text_add(joined, row->cells[first + i]);
    return joined->text;
}

static bool is_plausible_time(const reader *r, const char *text)
{
    const char *format = NULL;
    tg_time time = 0;
    bool early = false;
    return tg_is_date(text) || !tg_requests_parse_time(r->requests, text, &format, &time, &early);
}

/* ---- The layout ---- */

/* The imported table's own names come before the usual ones. */
static tg_column_kind kind_of(const reader *r, const char *name)
{
    const tg_precedent *table = &r->requests->ids->table;
    name += strspn(name, "#% ");
    for (int i = 0; table->names && i < table->width; i++)
        if (table->kinds[i] && *name && !strcasecmp(name, table->names[i])) return table->kinds[i];
    const tg_column_kind usual = tg_columns_usual_kind(name);
    return !usual && tg_columns_is_id(name) ? TG_COLUMN_ID : usual;
}

/* Whether a header's first cell is only the mark of a comment. */
static bool is_marked(const tg_text_row *row)
{
    return row->count > 1 && !row->cells[0][strspn(row->cells[0], "#%")] && *row->cells[0];
}

static int column_named(const reader *r, tg_column_kind kind)
{
    const tg_text_row *row = &r->rows.row;
    const int mark = is_marked(row);

    for (int i = mark; i < row->count; i++)
        if (kind_of(r, row->cells[i]) == kind) return i - mark;
    return -1;
}

static int first_id_column(const reader *r)
{
    const bool destinations = r->side == TG_DESTINATION_SIDE;
    int column = column_named(r, destinations ? TG_COLUMN_DESTINATION : TG_COLUMN_SOURCE);
    if (r->ends == 2) return column;
    if (column < 0 || (r->side == TG_EITHER_SIDE && column_named(r, TG_COLUMN_ID) >= 0))
        column = column_named(r, TG_COLUMN_ID);
    return column >= 0 ? column : column_named(r, destinations ? TG_COLUMN_SOURCE : TG_COLUMN_DESTINATION);
}

/* Of two columns, the imported table's own is meant. `type` counts as a last resort even where that table had
 * something else under the name. */
static int type_column(const reader *r)
{
    const tg_text_row *row = &r->rows.row;
    const tg_precedent *table = &r->requests->ids->table;
    const int imported = table->names ? tg_precedent_column(table, TG_COLUMN_TYPE) : -1,
              mark = is_marked(row);
    for (int i = mark; imported >= 0 && i < row->count; i++)
        if (!strcasecmp(row->cells[i], table->names[imported])) return i - mark;
    const int usual = column_named(r, TG_COLUMN_TYPE);
    for (int i = mark; usual < 0 && needs_types(r) && i < row->count; i++)
        if (!strcmp(row->cells[i], "type")) return i - mark;
    return usual;
}

/* A header names the ids' columns, or has a word where the first row's time would be. */
static bool take_header(const reader *r, bool first, layout *l)
{
    layout named = *l;
    named.columns[0] = first_id_column(r);
    named.columns[1] = r->ends == 2 ? column_named(r, TG_COLUMN_DESTINATION) : -1;
    named.columns[TG_REQUEST_TIME] = r->kind == TG_READ_CANDIDATES ? -1 : column_named(r, TG_COLUMN_TIME);
    named.columns[TG_REQUEST_TYPE] = reads_types(r) ? type_column(r) : -1;
    const int clock = column_named(r, TG_COLUMN_CLOCK);
    named.to_clock = clock < 0 ? 0 : clock - named.columns[TG_REQUEST_TIME];
    named.names_features = column_named(r, TG_COLUMN_FEATURE) >= 0 ||
                           column_named(r, TG_COLUMN_CATEGORY) >= 0 || column_named(r, TG_COLUMN_TAGS) >= 0;
    const char *time = cell_of(r, l, TG_REQUEST_TIME);
    const bool names = named.columns[0] >= 0 && named.columns[r->ends - 1] >= 0 &&
                       !tg_requests_is_time(r->requests, time) &&
                       (named.columns[TG_REQUEST_TIME] >= 0 || count_known(r, &named) < r->ends);
    if (names)
        *l = named;
    else if (!first || !*time || strpbrk(time, "0123456789") || count_known(r, l) || is_blank_or_comment(r))
        return false;
    l->header_line = r->rows.row.line;
    l->header_width = r->rows.row.count;
    l->merit = names ? HEADER_MERIT : 0;
    return true;
}

static int merit_of_row(const reader *r, const layout *l)
{
    tg_time_text joined;
    const char *time = time_of(r, l, &joined);
    if (!*cell_of(r, l, 0) || !*cell_of(r, l, r->ends - 1)) return 0;
    const char *type = cell_of(r, l, TG_REQUEST_TYPE);
    return 1 + KNOWN_MERIT * count_known(r, l) +
           (!*type                                ? 0
            : type_of(r, type) != TG_UNKNOWN_TYPE ? 1
                                                  : -1) +
           (!*time                       ? 0
            : is_plausible_time(r, time) ? 1
                                         : -1);
}

/* R writes no name for a first column of row names. */
static void allow_for_row_names(const reader *r, layout *l)
{
    layout shifted = *l;
    for (int i = 0; i < TG_REQUEST_COLUMNS; i++) shifted.columns[i] += l->columns[i] >= 0;
    const tg_text_row *row = &r->rows.row;
    if (row->count == l->header_width + 1 && tg_is_number(row->cells[0]) &&
        merit_of_row(r, &shifted) >= merit_of_row(r, l))
        *l = shifted;
}

/* Rows above a header are titles, so it is looked for only until a row has a known id. */
static layout try_layout(reader *r, layout l)
{
    bool named = false, began = false;
    tg_rows_restart(&r->rows, l.delimiter);
    for (int seen = 0, below = 0; seen < TRIAL_ROWS && tg_rows_can_look_ahead(&r->rows);) {
        if (tg_rows_next(&r->rows) || !r->rows.row.count) break;
        const bool fits = r->rows.row.count == l.header_width;
        if (r->rows.row.filled && !(named && fits) && !began && take_header(r, !seen, &l)) {
            named = l.merit > 0;
            seen++, below = 0;
        } else if (!is_blank_or_comment(r)) {
            if (l.header_line && !below++) allow_for_row_names(r, &l);
            began |= count_known(r, &l) > 0;
            l.merit += merit_of_row(r, &l) + (named && fits);
            l.width = (int)tg_max(l.width, r->rows.row.count);
            seen++;
        }
    }
    return l;
}

/* The columns of the table that the data set was imported from. Without one, the time's is negative. */
static layout imported_layout(const reader *r, tg_delimiter delimiter)
{
    const tg_precedent *table = &r->requests->ids->table;
    const tg_column_kind first = r->side == TG_DESTINATION_SIDE ? TG_COLUMN_DESTINATION : TG_COLUMN_SOURCE;
    return (layout){.delimiter = delimiter,
                    .columns = {tg_precedent_column(table, first),
                                r->ends == 2 ? tg_precedent_column(table, TG_COLUMN_DESTINATION) : -1,
                                tg_precedent_column(table, TG_COLUMN_TIME),
                                reads_types(r) ? tg_precedent_column(table, TG_COLUMN_TYPE) : -1}};
}

/* A type comes second. Rows that may do without one have it only if they are too wide for the order without.
 */
static layout try_usual_order(reader *r, tg_delimiter delimiter)
{
    const bool pairs = r->ends == 2;
    const layout plain =
        try_layout(r, (layout){delimiter, .columns = {0, pairs ? 1 : -1,
                                                      r->kind == TG_READ_CANDIDATES ? -1 : r->ends, -1}});
    if (!reads_types(r) || (!needs_types(r) && plain.width <= r->ends + 1)) return plain;
    const layout typed = try_layout(r, (layout){delimiter, .columns = {0, pairs ? 2 : -1, r->ends + 1, 1}});
    return typed.merit >= plain.merit ? typed : plain;
}

/* Without a header, rows are in the usual order, or in the imported table's if they have its columns. Where
 * both fit, rows with more cells than the usual order has are the table's. */
static layout try_delimiter(reader *r, tg_delimiter delimiter)
{
    layout usual = try_usual_order(r, delimiter), table = imported_layout(r, delimiter);
    int *at = table.columns;
    if (at[TG_REQUEST_TYPE] >= usual.width) at[TG_REQUEST_TYPE] = -1;
    if (usual.header_line || r->kind == TG_READ_CANDIDATES || at[TG_REQUEST_TIME] < 0 ||
        usual.width <= tg_max(at[TG_REQUEST_TIME], tg_max(at[0], at[1])) ||
        (needs_types(r) && at[TG_REQUEST_TYPE] < 0) || !memcmp(at, usual.columns, sizeof usual.columns))
        return usual;
    table = try_layout(r, table);
    table.ambiguous = table.merit == usual.merit && usual.width == usual.columns[TG_REQUEST_TIME] + 1;
    return table.merit >= usual.merit && !table.header_line ? table : usual;
}

/* Of delimiters that do equally well, the first is the least likely inside an id. */
static layout find_layout(reader *r)
{
    const tg_delimiter given = r->is_converted ? TG_COMMA : (tg_delimiter)r->requests->settings->delimiter;
    layout best = try_delimiter(r, given ? given : TG_TAB);
    for (tg_delimiter trial = TG_SEMICOLON; !given && trial < TG_DELIMITERS; trial++) {
        const layout l = try_delimiter(r, trial);
        if (l.merit > best.merit) best = l;
    }
    tg_rows_restart(&r->rows, best.delimiter);
    return best;
}

/* ---- Rows ---- */

static tg_status keep_text(const reader *r, int column, const char *text)
{
    tg_requests *requests = r->requests;
    return tg_dictionary_add(&requests->texts, text, &requests->codes[requests->count - 1][column]);
}

static tg_status add(reader *r, const layout *l, tg_request request, const char *time)
{
    tg_requests *requests = r->requests;
    tg_status status = tg_requests_add(requests, request);
    if (!status && *time) status = keep_text(r, TG_REQUEST_TIME, time);
    const char *type = cell_of(r, l, TG_REQUEST_TYPE);
    if (!status && *type && request.type == TG_UNKNOWN_TYPE) {
        status = keep_text(r, TG_REQUEST_TYPE, type);
        if (!r->unknown_types++) {
            r->first_unknown_type = requests->codes[requests->count - 1][TG_REQUEST_TYPE];
            r->first_unknown_type_line = r->rows.row.line;
        }
    }
    for (int end = 0; !status && end < r->ends; end++) {
        if (request.ends[end] != TG_NO_NODE) continue;
        status = keep_text(r, end, cell_of(r, l, end));
        if (r->unknown++) continue;
        r->first_unknown = requests->codes[requests->count - 1][end];
        r->first_unknown_line = r->rows.row.line;
    }
    return status;
}

/* Candidates are remembered by the names of their nodes, since 7 and 7.0 may be one. */
static tg_status add_candidate(reader *r, const layout *l, tg_request request)
{
    tg_dictionary *texts = &r->requests->texts;
    tg_short_text room;
    const char *name = request.ends[0] == TG_NO_NODE ? cell_of(r, l, 0)
                                                     : tg_ids_name(r->requests->ids, request.ends[0], &room);
    if (tg_dictionary_find(texts, name) >= 0) return TG_OK;
    const tg_status status = add(r, l, request, "");
    return status ? status : keep_text(r, 0, name);
}

/* Whether the row is a header of pairs that lacks one of the ends. */
static bool is_half_header(const reader *r, const layout *l)
{
    return r->ends == 2 && !r->requests->count && !count_known(r, l) &&
           column_named(r, TG_COLUMN_TIME) >= 0 &&
           (column_named(r, TG_COLUMN_SOURCE) >= 0) != (column_named(r, TG_COLUMN_DESTINATION) >= 0);
}

static tg_status take_row(reader *r, const layout *l)
{
    tg_requests *requests = r->requests;
    const char *type = cell_of(r, l, TG_REQUEST_TYPE);
    tg_request request = {
        {TG_NO_NODE, TG_NO_NODE}, requests->usual_time, *type ? type_of(r, type) : requests->usual_type};
    for (int end = 0; end < r->ends; end++) {
        if (!*cell_of(r, l, end))
            return tg_fail(TG_BAD_INPUT,
                           "'%.*s' has no id in column %d; a row is %s, where the time is optional",
                           (int)tg_min(r->rows.row.raw_length, 60), r->rows.row.raw, l->columns[end] + 1,
                           usual_header(r));
        request.ends[end] = node_of(r, l, end);
    }
    if (is_half_header(r, l))
        return tg_fail(TG_BAD_INPUT, "the header needs both a source and a destination");
    if (r->kind == TG_READ_CANDIDATES) return add_candidate(r, l, request);
    if (!*type && needs_types(r))
        return tg_fail(
            TG_BAD_INPUT,
            "the events have types, and this row has none; give it a column of those, as under the "
            "header %s, or give one for all rows with {type}",
            usual_header(r));

    tg_time_text joined;
    const char *time = time_of(r, l, &joined);
    bool early = false;
    tg_status status =
        *time ? tg_requests_parse_time(requests, time, &r->date_format, &request.time, &early) : TG_OK;
    requests->timed |= *time != '\0';
    r->timed += *time != '\0';
    r->early += early;
    if (*time && request.time > r->latest) r->latest = request.time;
    if (!status) status = add(r, l, request, time);
    if (!status) status = tg_feature_reader_take(&r->features, &r->rows.row);
    const tg_node twin =
        r->side == TG_EITHER_SIDE ? find(r, TG_DESTINATION_SIDE, cell_of(r, l, 0)) : TG_NO_NODE;
    if (status || twin == TG_NO_NODE || twin == request.ends[0]) return status;
    return add(r, l, (tg_request){{twin, TG_NO_NODE}, request.time, request.type}, time);
}

/* `header` is the current row, or NULL. */
static tg_status find_features(reader *r, const layout *l, const tg_text_row *header)
{
    const tg_ids *ids = r->requests->ids;
    const layout table = imported_layout(r, l->delimiter);
    const int named = header ? first_id_column(r) : -1;
    const int cells = r->ends + 1 + (l->columns[TG_REQUEST_TYPE] >= 0); /* of a pair without features */
    const int unknown =
        1 + (tg_precedent_column(&ids->table, TG_COLUMN_OUTCOME) >= 0); /* label and outcome */
    const tg_feature_places places = {
        named < 0 ? NULL : header, named < 0 ? 0 : l->columns[0] - named - is_marked(header),
        l->width >= ids->table.width && !memcmp(l->columns, table.columns, sizeof table.columns),
        r->kind == TG_READ_EVENTS &&
            (l->names_features || (named < 0 && l->width > cells && l->width >= ids->table.width - unknown))};
    const int decimal = r->is_converted ? 0 : r->requests->settings->decimal;
    const tg_notation notation =
        decimal ? (tg_notation){decimal == TG_DECIMAL_COMMA ? ',' : '.', .sure_of_mark = true}
        : r->is_converted || !ids->table.width ? (tg_notation){.decimal_mark = '.'}
                                               : ids->table.notation;
    const tg_status status = tg_feature_reader_open(&r->features, r->requests, places, notation);
    return status ? tg_fail(status, "%s: %s", tg_input_name(r->rows.input), tg_message()) : TG_OK;
}

/* A column that is left out may be a time under a name of the user's own. */
static void note_unread(const reader *r, const layout *l)
{
    if (r->kind == TG_READ_CANDIDATES || l->columns[TG_REQUEST_TIME] >= 0) return;
    if (r->rows.row.filled > r->ends + (l->columns[TG_REQUEST_TYPE] >= 0) +
                                 (r->features.columns ? r->requests->ids->fields.count : 0))
        tg_note("note: %s: no column is called time, so only its ids%s are read",
                tg_input_name(r->rows.input), l->columns[TG_REQUEST_TYPE] >= 0 ? " and types" : "");
}

static tg_status take_rows(reader *r, const layout *l)
{
    for (;;) {
        tg_status status = tg_rows_next(&r->rows);
        const tg_text_row *row = &r->rows.row;
        if (status || !row->count) return status;
        if (row->line == l->header_line) status = find_features(r, l, row);
        if (status) return status;
        if (row->line == l->header_line) note_unread(r, l);

        if (row->line <= l->header_line || is_blank_or_comment(r)) continue;
        status = take_row(r, l);
        if (status)
            return tg_fail(status, "%s, line %" PRId64 ": %s", tg_input_name(r->rows.input), row->line,
                           tg_message());
    }
}

/* Small numbers, such as ratings or labels, can pass for times where the events begin near zero. */
static tg_status check_unnamed_times(const reader *r, const layout *l)
{
    const tg_ids *ids = r->requests->ids;
    const int column = l->columns[TG_REQUEST_TIME];
    if (l->header_line || !r->timed) return TG_OK;
    const tg_column_kind was = column < ids->table.width ? ids->table.kinds[column] : TG_COLUMN_SKIP;
    const bool was_a_value = tg_columns_is_field(was) || was == TG_COLUMN_LABEL || was == TG_COLUMN_OUTCOME ||
                             was == TG_COLUMN_TYPE;
    const tg_clock clock = ids->shape.clock;
    const tg_stamp latest = tg_clock_stamp(clock, r->latest);
    const double size = fabs(clock.integer ? (double)latest.integer : latest.real);
    const bool small = (was_a_value ? 100 : 1000) * size < tg_clock_gap(clock, ids->last, 0);
    if (2 * r->early <= r->timed && !small) return TG_OK;
    return tg_fail(
        TG_BAD_INPUT,
        "%s: column %d doesn't look like times, since its values lie before the events or at their very "
        "start%s; add a header that names the columns, such as %s",
        tg_input_name(r->rows.input), column + 1,
        was_a_value ? ", and the imported table has other values there" : "", usual_header(r));
}

static void warn(const reader *r)
{
    const char *name = tg_input_name(r->rows.input);
    if (!r->requests->count && r->kind != TG_READ_CANDIDATES) tg_note("warning: %s has no rows", name);
    if (r->unknown)
        tg_note(
            "warning: %s: %s unknown id%s a cold start, as a node without events or features; the first is "
            "'%.60s' on line %" PRId64,
            name, tg_count_text(r->unknown).text, r->unknown == 1 ? " gets" : "s get",
            tg_dictionary_text(&r->requests->texts, r->first_unknown), r->first_unknown_line);
    if (r->unknown_types)
        tg_note(
            "warning: %s: %s row%s a type that no event has, which is scored from what the other types say; "
            "the first is '%.60s' on line %" PRId64,
            name, tg_count_text(r->unknown_types).text, r->unknown_types == 1 ? " has" : "s have",
            tg_dictionary_text(&r->requests->texts, r->first_unknown_type), r->first_unknown_type_line);
    if (r->early)
        tg_note("warning: %s: %s of its times lie before the first event, and are taken as its time, %s",
                name, tg_count_text(r->early).text, tg_ids_time(r->requests->ids, 0).text);
}

static tg_status check_layout(const reader *r, const layout *l)
{
    const char *name = tg_input_name(r->rows.input), *usual = usual_header(r);
    if (r->is_converted && l->header_line != 1)
        return tg_fail(TG_BAD_INPUT,
                       "%s needs the columns %s, or those of the imported table; the time is optional", name,
                       usual);
    if (!l->ambiguous) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "%s has no header, and its columns could be %s or in the order of the imported "
                   "table; add a header that names them",
                   name, usual);
}

tg_status tg_requests_read(tg_requests *requests, const tg_user_table *table, tg_request_file kind,
                           tg_side side)
{
    reader r = {.requests = requests, .kind = kind, .side = side, .ends = kind <= TG_READ_EVENTS ? 2 : 1};
    const tg_import_settings settings = {.input = table->name,
                                         .source = table->source,
                                         .encoding = requests->settings->encoding,
                                         .quotes = (int)requests->ids->quotes,
                                         .no_comments = true};
    tg_status status = tg_rows_open(&r.rows, &settings);
    r.is_converted = r.rows.is_converted;
    if (!status) {
        const layout l = find_layout(&r);
        status = check_layout(&r, &l);
        if (!status && !l.header_line) status = find_features(&r, &l, NULL);
        if (!status) status = take_rows(&r, &l);
        if (!status) status = check_unnamed_times(&r, &l);
    }
    if (!status) warn(&r);
    tg_feature_reader_close(&r.features);
    tg_rows_close(&r.rows);

    return status;
}
