/* Dates whose time of day has cells of its own. */
#include "io/text/layout.h"

int tg_layout_count_clocks(const tg_table_layout *layout, int time)
{
    const tg_sample *sample = &layout->sample;
    return tg_columns_count_clocks(sample->rows + layout->first, sample->count - layout->first, time,
                                   layout->settings.time_format);
}

/* Blanks cut a time apart whether or not its writer meant them to. After another delimiter, what looks like a
 * time of day may be a duration. */
void tg_layout_find_clocks(tg_table_layout *layout)
{
    tg_column_kind *kinds = layout->kinds;
    const int time = tg_columns_find(kinds, layout->width, TG_COLUMN_TIME);
    const int end =
        time < 0 ? 0 : (int)tg_min(layout->width, time + 1 + tg_layout_count_clocks(layout, time));
    for (int i = time + 1; i < end && (kinds[i] == TG_COLUMN_SKIP || kinds[i] == TG_COLUMN_CLOCK); i++) {
        if (layout->sample.delimiter == TG_BLANKS && !layout->follows) kinds[i] = TG_COLUMN_CLOCK;
        if (kinds[i] == TG_COLUMN_SKIP && !layout->skipped_clock) layout->skipped_clock = i;
    }
    layout->has_clock = tg_columns_find(kinds, layout->width, TG_COLUMN_CLOCK) >= 0;
}

const char *tg_layout_time(const tg_table_layout *layout, const tg_text_row *row, int column,
                           tg_time_text *room)
{
    if (!layout->has_clock || tg_is_missing(row->cells[column])) return row->cells[column];
    *room->text = '\0';
    tg_time_text_add(room, row->cells[column]);
    for (int i = 0; i < tg_min(layout->width, row->count); i++)
        if (layout->kinds[i] == TG_COLUMN_CLOCK) tg_time_text_add(room, row->cells[i]);
    return room->text;
}
