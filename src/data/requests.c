#include "data/requests.h"

#include <math.h>
#include <stdlib.h>

#include "io/hdf5/times.h"

/* ---- Times ---- */

/* 1,234 may be a thousand and more, unless the data set was written with decimal commas. */
static bool parse_number(const tg_ids *ids, const char *text, tg_moment *moment)
{
    const char *comma = strchr(text, ',');
    if (comma && ids->table.notation.decimal_mark != ',' && strlen(comma) == strlen(",000")) return false;
    return tg_parse_moment(text, (tg_notation){comma ? ',' : '.', .date_format = NULL}, moment);
}

static tg_status parse_usual_date(const char *text, const char **format, tg_moment *moment)
{
    const char *found = NULL;
    for (const char *const *trial = tg_date_formats; *trial; trial++) {
        tg_moment read;
        if (!tg_parse_moment(text, (tg_notation){'.', .date_format = *trial}, &read)) continue;
        if (found)
            return tg_fail(TG_BAD_INPUT,
                           "'%.60s' may have the day or the month first; add {time-format} '%s' or "
                           "{time-format} '%s'",
                           text, found, *trial);
        found = *trial;
        *moment = read;
    }
    *format = found;
    return found ? TG_OK : tg_fail(TG_BAD_INPUT, "'%.60s' is not a time: neither a number nor a date", text);
}

static tg_status parse_moment(const tg_requests *r, const char *text, const char **format, tg_moment *moment)
{
    const char *given = r->settings->time_format, *own = r->ids->table.notation.date_format;
    const char *settled = given ? given : *format, *expected = settled ? settled : own;
    if (expected && tg_parse_moment(text, (tg_notation){'.', .date_format = expected}, moment)) {
        *format = expected;
        return TG_OK;
    }
    if (parse_number(r->ids, text, moment)) return TG_OK;
    if (own && tg_parse_moment(text, (tg_notation){'.', .date_format = TG_DATE_TEXT_FORMAT}, moment))
        return TG_OK;
    if (settled)
        return tg_fail(TG_BAD_INPUT, "'%.60s' is not a date of the form %s, %s", text, settled,
                       tg_spell_options(given ? "which {time-format} gives"
                                              : "as the earlier ones are; add {time-format}")
                           .text);
    const tg_status status = parse_usual_date(text, format, moment);
    if (status || own) return status;
    const char *found = *format;
    *format = NULL;
    return tg_fail(TG_BAD_INPUT,
                   "'%.60s' is a date, and the data set's times are numbers; if they are seconds since 1970, "
                   "add {time-format} '%s'",
                   text, found);
}

static double real_of(tg_stamp stamp, bool integer)
{
    return integer ? (double)stamp.integer : stamp.real;
}

/* A time in another unit, or a number that is no time, lies far outside the events. Where those span little,
 * a query may still be as far after the last one as that is from zero. */
static tg_status check_plausible(const tg_ids *ids, const char *text, tg_moment moment)
{
    enum { MOST_SPANS_AHEAD = 10 };
    const tg_clock clock = ids->shape.clock;
    const double first = real_of(tg_clock_stamp(clock, 0), clock.integer),
                 span = tg_clock_gap(clock, ids->next, 0);
    const double last = first + span, time = real_of(moment.stamp, moment.integer);
    if (time >= first - span && time <= last + fmax(MOST_SPANS_AHEAD * span, fabs(last))) return TG_OK;
    return tg_fail(
        TG_BAD_INPUT,
        "the time '%.60s' is implausibly far %s the events, which run from %s to %s; is it in another "
        "unit, or no time at all?",
        text, time < first ? "before" : "after", tg_ids_time(ids, 0).text, tg_ids_time(ids, ids->last).text);
}

/* Rounding up keeps the same events before it. */
static tg_status time_of(tg_clock clock, const char *text, tg_moment moment, tg_time *time, bool *early)
{
    tg_stamp stamp = moment.stamp;
    if (clock.integer && !moment.integer) {
        if (fabs(stamp.real) >= 0x1p63)
            return tg_fail(TG_BAD_INPUT, "'%.60s' is too large for the data set's times, which are int64",
                           text);
        stamp.integer = (int64_t)ceil(moment.stamp.real);
    }
    if (!clock.integer && moment.integer) stamp.real = (double)moment.stamp.integer;
    *early = tg_stamp_ordinal(stamp, clock.integer) < clock.origin;
    *time = *early ? 0 : tg_clock_time(clock, stamp);
    return TG_OK;
}

tg_status tg_requests_parse_time(const tg_requests *r, const char *text, const char **format, tg_time *time,
                                 bool *early)
{
    tg_moment moment;
    tg_status status = parse_moment(r, text, format, &moment);
    if (!status) status = time_of(r->ids->shape.clock, text, moment, time, early);
    return status ? status : check_plausible(r->ids, text, moment);
}

bool tg_requests_is_time(const tg_requests *r, const char *text)
{
    const char *format = NULL;
    tg_moment moment;
    return tg_is_date(text) || !parse_moment(r, text, &format, &moment);
}

/* Any time before the first event will do for `since`. */
static tg_status parse_flag(const tg_requests *r, const char *flag, const char *text, tg_time *time,
                            bool *early)
{
    const char *format = NULL;
    const tg_status status = tg_requests_parse_time(r, text, &format, time, early);
    if (*early && !strcmp(flag, "since")) return TG_OK;
    return status ? tg_fail(status, "{%s}: %s", flag, tg_message()) : TG_OK;
}

/* ---- The list ---- */

static tg_status find_usual_type(tg_requests *r)
{
    const char *name = r->settings->type;
    if (!r->ids->shape.types) return name ? tg_fail(TG_BAD_INPUT, "{type}: the events have no types") : TG_OK;
    r->usual_type = name ? tg_type_names_find(&r->ids->type_names, name) : TG_UNKNOWN_TYPE;
    if (name && r->usual_type == TG_UNKNOWN_TYPE)
        tg_note(
            "warning: {type}: no event has the type '%.60s', so it is scored from what the other types say",
            name);
    return TG_OK;
}

tg_status tg_requests_create(tg_requests *r, const tg_ids *ids, const tg_request_settings *settings)
{
    *r = (tg_requests){.ids = ids, .settings = settings, .usual_time = ids->next};
    bool early = false;
    tg_status status = tg_check_date_format(settings->time_format);
    if (!status && settings->at) status = parse_flag(r, "at", settings->at, &r->usual_time, &early);
    if (early && !status)
        tg_note("warning: {at} %s is before the first event, and is taken as its time, %s", settings->at,
                tg_ids_time(ids, 0).text);
    return status ? status : find_usual_type(r);
}

void tg_requests_destroy(tg_requests *r)
{
    free(r->rows);
    free(r->codes);
    free(r->features);

    tg_dictionary_destroy(&r->texts);
}

static tg_status grow(tg_requests *r)
{
    enum { FIRST_CAPACITY = 1024 };
    const size_t capacity = (size_t)tg_max(FIRST_CAPACITY, 2 * r->capacity);
    tg_request *rows = reallocarray(r->rows, capacity, sizeof *rows);
    if (rows) r->rows = rows;
    void *codes = reallocarray(r->codes, capacity, sizeof *r->codes);
    if (codes) r->codes = codes;
    if (!rows || !codes)
        return tg_fail(TG_FAILED, "not enough memory for more than %s rows", tg_count_text(r->count).text);
    r->capacity = (int64_t)capacity;
    return TG_OK;
}

tg_status tg_requests_add(tg_requests *r, tg_request request)
{
    const tg_status status = r->count < r->capacity ? TG_OK : grow(r);
    if (status) return status;
    for (int column = 0; column < TG_REQUEST_COLUMNS; column++) r->codes[r->count][column] = -1;
    r->rows[r->count++] = request;
    return TG_OK;
}

tg_status tg_requests_add_events(tg_requests *r, tg_dataset *dataset, const char *since, tg_event *first)
{
    enum { AT_ONCE = 4096 };
    tg_node ends[2][AT_ONCE];
    tg_time times[AT_ONCE], earliest = 0;
    tg_type types[AT_ONCE];
    bool early = false;
    tg_status status = since ? parse_flag(r, "since", since, &earliest, &early) : TG_OK;
    tg_times lookup = {.dataset = dataset};
    if (since) *first = !status && earliest ? tg_times_through(&lookup, earliest - 1) : 0;
    if (!status) status = lookup.status;
    for (tg_event event = *first; !status && event < r->ids->shape.events; event += AT_ONCE) {
        const int64_t count = tg_min(AT_ONCE, r->ids->shape.events - event);
        status = tg_dataset_read_times(dataset, event, count, times);
        if (!status) status = tg_dataset_read_types(dataset, event, count, types);
        for (tg_node_column end = TG_SOURCES; !status && end <= TG_DESTINATIONS; end++)
            status = tg_dataset_read_nodes(dataset, end, event, count, ends[end]);
        for (int64_t i = 0; !status && i < count; i++)
            status = tg_requests_add(r, (tg_request){{ends[0][i], ends[1][i]}, times[i], types[i]});
    }
    return status;
}

tg_status tg_requests_read_features(tg_requests *r, tg_dataset *dataset, tg_event first)
{
    static const char purpose[] = "the events' features";
    const int columns = r->ids->shape.edge_dim;
    tg_arena arena = {0};
    float *packed = tg_arena_take(&arena, r->count * columns, sizeof *packed);
    tg_status status = tg_arena_status(&arena, purpose);
    if (!status)
        status = tg_array_reserve((void *)&r->features, &r->feature_capacity, r->count,
                                  (size_t)columns * sizeof(float), purpose);
    if (!status)
        status = tg_dataset_read_unpacked(dataset, TG_EDGE_FEATURES, first, r->count, packed, r->features);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_count_events_until(const tg_ids *ids, tg_dataset *dataset, const char *until, tg_event *count)
{
    const tg_requests reader = {ids, .settings = &(tg_request_settings){0}};
    tg_times times = {.dataset = dataset};
    tg_time last = 0;
    bool early = false;
    const tg_status status = parse_flag(&reader, "until", until, &last, &early);
    *count = status || early ? 0 : tg_times_through(&times, last);
    return status ? status : times.status;
}

const char *tg_requests_text(const tg_requests *r, int64_t row, int column, tg_short_text *room)
{
    const tg_request *request = &r->rows[row];
    if (r->codes[row][column] >= 0) return tg_dictionary_text(&r->texts, r->codes[row][column]);
    if (column == TG_REQUEST_TYPE && request->type < r->ids->type_names.names.count)
        return tg_dictionary_text(&r->ids->type_names.names, request->type);
    if (column == TG_REQUEST_TYPE) return r->settings->type ? r->settings->type : "";
    if (column != TG_REQUEST_TIME) return tg_ids_name(r->ids, request->ends[column], room);
    if (r->settings->at) return r->settings->at;
    *room = tg_ids_time(r->ids, request->time);
    return room->text;
}
