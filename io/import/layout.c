/* Where a table begins, and what its columns are. */
#include "io/import/layout.h"

#include <stdio.h>

/* A header is looked for until this many rows have looked like events: a title may look like one too. */
enum { HEADER_PATIENCE = 3, LONGEST_NAME = 128, LONGEST_ADVICE = 512 };

static bool picks_by_name(const tg_import_settings *settings)
{
    return settings->columns && strchr(settings->columns, '=');
}

static tg_status read_header(const tg_layout *layout, const tg_text_row *header,
                             const tg_import_settings *settings)
{
    if (picks_by_name(settings)) return tg_columns_from_picks(settings->columns, header, layout->kinds);
    return tg_columns_from_header(header, layout->kinds);
}

/* The first row whose names give the columns. It may be a comment, as NumPy and SNAP write theirs. */
static bool find_known_header(tg_layout *layout, const tg_import_settings *settings)
{
    const tg_sample *sample = &layout->sample;
    for (int i = 0, events = 0; i < sample->count && events < HEADER_PATIENCE; i++) {
        const tg_text_row *row = &sample->rows[i];
        events += tg_sample_is_event(sample, row);
        if (row->comment && row->count != sample->width) continue;
        if (read_header(layout, row, settings)) continue;
        if (!layout->header || layout->header->comment) {
            layout->header = row;
            layout->first = i + 1;
        }
    }
    return layout->header != NULL;
}

/* Unlike a title, a row that has lost a cell still begins or ends with a number. */
static bool is_faulty_event(const tg_sample *sample, const tg_text_row *row)
{
    if (row->filled < 2) return false;
    const char *last = row->cells[row->count - 1];
    return tg_is_number(row->cells[0]) ||
           (row->count == sample->width && (tg_is_number(last) || tg_is_date(last)));
}

/* Events begin at the first row that looks like one. A full row before it is a header. */
static void find_first_event(tg_layout *layout)
{
    const tg_sample *sample = &layout->sample;
    for (; layout->first < sample->count; layout->first++) {
        const tg_text_row *row = &sample->rows[layout->first];
        if (row->comment) continue;
        if (tg_sample_is_event(sample, row) || is_faulty_event(sample, row)) return;
        layout->header = row->count == sample->width && row->filled >= 3 ? row : NULL;
    }
}

static tg_status find_start(tg_layout *layout, tg_rows *rows, const tg_import_settings *settings)
{
    const tg_sample *sample = &layout->sample;
    if (!find_known_header(layout, settings)) find_first_event(layout);
    while (layout->first < sample->count && sample->rows[layout->first].comment) layout->first++;
    if (layout->first < sample->count && (layout->header || sample->width >= 3)) return TG_OK;
    tg_status status = TG_OK;
    while (sample->broken && !status) status = tg_rows_next(rows);
    if (status) return status;
    if (!sample->count) return tg_fail(TG_BAD_INPUT, "%s is empty", sample->name);
    tg_message_set("there are no events, which are rows of a source, a destination and a time");
    return tg_sample_refuse(
        sample, "If these are events, see --delimiter and --no-comments in `tgpipe import --help`");
}

static bool column_is_empty(const tg_layout *layout, int column)
{
    const tg_text_row *header = layout->header;
    if (header && column < header->count && *header->cells[column]) return false;
    for (int i = layout->first; i < layout->sample.count; i++) {
        const tg_text_row *row = &layout->sample.rows[i];
        if (!row->comment && column < row->count && *row->cells[column]) return false;
    }
    return true;
}

/* A delimiter at the end of every line makes no column. */
static int find_width(const tg_layout *layout)
{
    const tg_text_row *header = layout->header;
    int width = header ? header->count : layout->sample.width;
    if (header && tg_columns_end_in_list(header)) width = (int)tg_max(width, layout->sample.width);
    while (width > 3 && column_is_empty(layout, width - 1)) width--;
    return width;
}

static tg_status guess_kinds(const tg_layout *layout)
{
    const tg_sample *sample = &layout->sample;
    return tg_columns_from_values(sample->rows + layout->first, sample->count - layout->first, layout->width,
                                  layout->kinds);
}

/* Fails with the message that was just set, and a guess for the user to check. */
static tg_status ask_for_columns(const tg_layout *layout)
{
    char cause[TG_MESSAGE_SIZE], advice[LONGEST_ADVICE];
    snprintf(cause, sizeof cause, "%s", tg_message());
    guess_kinds(layout);
    tg_columns_write_list(layout->kinds, layout->width, layout->columns_text);
    snprintf(advice, sizeof advice,
             "Say what each column is (src, dst, time, label, feature, category or skip)%s, perhaps: "
             "--columns %.300s",
             layout->header ? " or pick by name (src=NAME,dst=NAME,time=NAME)" : "", layout->columns_text);
    tg_message_set("%s", cause);
    return tg_sample_refuse(&layout->sample, advice);
}

static tg_status read_list(tg_layout *layout, const char *list)
{
    int count = 0;
    const tg_status status = tg_columns_from_list(list, layout->kinds, &count);
    if (status) return status;
    if (count < layout->width || count > tg_max(layout->width, layout->sample.width))
        return tg_fail(TG_BAD_INPUT, "--columns lists %d columns, but there are %d", count, layout->width);
    layout->width = count;
    return TG_OK;
}

static tg_status find_kinds(tg_layout *layout, const tg_import_settings *settings)
{
    const tg_text_row *header = layout->header;
    if (settings->columns && !picks_by_name(settings)) return read_list(layout, settings->columns);
    if (!header && settings->columns)
        return tg_fail(TG_BAD_INPUT, "--columns picks by name, but there is no header with those names");
    if (!header) return guess_kinds(layout);
    const tg_status status = read_header(layout, header, settings);
    for (int i = header->count; i < layout->width; i++) layout->kinds[i] = layout->kinds[header->count - 1];
    return status;
}

static tg_status name_columns(tg_layout *layout)
{
    const tg_text_row *header = layout->header;
    const int named = !header ? 0 : layout->width > header->count ? header->count - 1 : layout->width;
    tg_arena *arena = &layout->sample.arena;
    char *text = tg_arena_take(arena, layout->width, LONGEST_NAME);
    layout->names = tg_arena_take(arena, layout->width, sizeof *layout->names);
    const tg_status status = tg_arena_status(arena, "the columns");
    for (int i = 0; !status && i < layout->width; i++, text += LONGEST_NAME) {
        snprintf(text, LONGEST_NAME, "column %d", i + 1);
        const bool usable = i < named && *header->cells[i] && strlen(header->cells[i]) < LONGEST_NAME;
        layout->names[i] = usable ? header->cells[i] : text;
    }
    return status;
}

static void find_sides(tg_layout *layout, const tg_import_settings *settings)
{
    layout->bipartite = settings->bipartite;
    if (settings->bipartite || settings->no_bipartite) return;
    const char *source = layout->names[tg_columns_find(layout->kinds, layout->width, TG_COLUMN_SOURCE)];
    const char *destination =
        layout->names[tg_columns_find(layout->kinds, layout->width, TG_COLUMN_DESTINATION)];
    const tg_text_row *top = &layout->sample.rows[0];
    if (tg_columns_name_two_sides(source, destination))
        layout->bipartite_reason = "the columns' names";
    else if (top->comment && !strncmp(top->raw, "% bip ", strlen("% bip ")))
        layout->bipartite_reason = "KONECT's first line";
    layout->bipartite = layout->bipartite_reason != NULL;
}

tg_status tg_layout_find(tg_layout *layout, tg_rows *rows, const tg_import_settings *settings)
{
    *layout = (tg_layout){0};
    tg_status status = tg_sample_take(&layout->sample, rows, (tg_delimiter)settings->delimiter);
    if (status) return status;
    tg_arena *arena = &layout->sample.arena;
    layout->kinds = tg_arena_take(arena, TG_MAX_COLUMNS, sizeof *layout->kinds);
    layout->columns_text = tg_arena_take(arena, TG_MAX_COLUMNS, TG_COLUMN_TEXT_BYTES);
    status = tg_arena_status(arena, "the columns");
    if (!status) status = find_start(layout, rows, settings);
    if (status) return status;
    layout->width = find_width(layout);
    if (find_kinds(layout, settings)) return ask_for_columns(layout);
    tg_columns_write_list(layout->kinds, layout->width, layout->columns_text);
    status = name_columns(layout);
    if (!status) find_sides(layout, settings);
    return status ? status : tg_layout_find_notation(layout, settings);
}

void tg_layout_destroy(tg_layout *layout)
{
    tg_arena_release(&layout->sample.arena);
}
