/* Ids and times that were read as they stand, and may not be what the user meant. */
#include "io/text/staging.h"

#include <inttypes.h>

/* A spreadsheet drops the zeros that an id begins with. Gives an id among the first `known` that may have
 * been `id`, or NULL. */
static const char *padded_twin(const tg_dictionary *ids, int32_t known, const char *id)
{
    enum { MOST_ZEROS = 8 };
    char padded[MOST_ZEROS + TG_MAX_ID_BYTES + 1];
    if (!known || id[strspn(id, "0123456789")]) return NULL;
    snprintf(padded, sizeof padded, "%0*d%s", MOST_ZEROS, 0, id);
    for (int i = 0; i < MOST_ZEROS; i++) {
        const int32_t code = tg_dictionary_find(ids, padded + i);
        if (code >= 0 && code < known) return tg_dictionary_text(ids, code);
    }
    return NULL;
}

static void note_doubtful_ids(const tg_dictionary *ids, int32_t first)
{
    const char *twin = NULL, *gap = NULL;
    for (int32_t code = first; code < ids->count; code++) {
        const char *id = tg_dictionary_text(ids, code);
        if (!twin) twin = padded_twin(ids, first, id);
        if (tg_is_missing(id)) gap = id;
    }
    if (twin)
        tg_note("warning: the data set has the id '%s', and gains it without its leading zeros as a new "
                "node; has a spreadsheet dropped them?",
                twin);
    if (gap) tg_note("note: ids are text, so '%s' is a node like any other", gap);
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
