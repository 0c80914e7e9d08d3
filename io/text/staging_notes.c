/* Ids and times that were read as they stand, and may not be what the user meant. */
#include "io/text/staging.h"

#include <inttypes.h>

/* pandas writes 5.0 for 5 throughout a column that has had a gap. */
static bool has_twin(const tg_dictionary *ids, const char *id)
{
    const char *point = strrchr(id, '.');
    if (!point || strcmp(point, ".0") != 0) return false;
    char twin[TG_MAX_ID_BYTES];
    snprintf(twin, sizeof twin, "%.*s", (int)(point - id), id);
    return tg_dictionary_find(ids, twin) >= 0;
}

static void note_doubtful_ids(const tg_dictionary *ids, int32_t first)
{
    const char *twin = NULL, *gap = NULL, *rounded = NULL;
    for (int32_t code = first; code < ids->count; code++) {
        const char *id = tg_dictionary_text(ids, code);
        if (has_twin(ids, id)) twin = id;
        if (tg_is_missing(id)) gap = id;
        if (strchr(id, '+') && strpbrk(id, "eE") && tg_is_number(id)) rounded = id;
    }
    if (twin)
        tg_note("note: ids are text, so '%.*s' and '%s' are two nodes", (int)strlen(twin) - 2, twin, twin);
    if (gap) tg_note("note: ids are text, so '%s' is a node like any other", gap);
    if (rounded)
        tg_note("note: ids are text, and '%s' looks like a number that was rewritten, which may have joined "
                "or split nodes",
                rounded);
}

static bool spells_day(int64_t number)
{
    const int64_t year = number / 10000, month = number / 100 % 100, day = number % 100;
    return year >= 1900 && year < 2100 && month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

/* As numbers, 20231231 and 20240101 are 8,870 apart. */
static void note_doubtful_times(const tg_staging *staging)
{
    static const struct {
        const char *format;
        int64_t scale;
    } forms[] = {{"%Y%m%d", 1}, {"%Y%m%d%H%M%S", 1000000}};
    if (staging->real_times || !staging->count) return;
    for (int i = 0; i < TG_COUNT(forms); i++) {
        int64_t days = 0;
        while (days < staging->count && spells_day(staging->events[days].stamp.integer / forms[i].scale))
            days++;
        if (days == staging->count)
            tg_note("note: times such as %" PRId64
                    " are read as numbers; if they are dates, add {time-format} %s",
                    staging->events[0].stamp.integer, forms[i].format);
    }
}

void tg_staging_note_doubts(const tg_staging *staging, const int32_t known_ids[2], bool dates)
{
    if (staging->unsorted) tg_note("  the rows are not in time order, and will be sorted");
    for (int i = 0; i < TG_COUNT(staging->ids); i++) note_doubtful_ids(&staging->ids[i], known_ids[i]);
    if (!dates) note_doubtful_times(staging);
}
