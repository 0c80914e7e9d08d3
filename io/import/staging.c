/* Taking events in. */
#include "io/import/staging.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"

enum { FIRST_CAPACITY = 1 << 12 };

static tg_status open_spool(tg_staging *staging, const char *output)
{
    tg_path name;
    const tg_status status = tg_draft_name(&name, output);
    if (status) return status;
    staging->spool = fopen(name.text, "w+be");
    if (!staging->spool) return tg_fail(TG_FAILED, "cannot write %s: %s", output, strerror(errno));
    unlink(name.text);
    return TG_OK;
}

tg_status tg_staging_start(tg_staging *staging, const char *output)
{
    staging->fields = calloc((size_t)staging->field_count + 1, sizeof *staging->fields);
    if (!staging->fields) return tg_fail(TG_FAILED, "out of memory");
    return tg_staging_value_count(staging) ? open_spool(staging, output) : TG_OK;
}

void tg_staging_destroy(tg_staging *staging)
{
    for (int i = 0; staging->fields && i < staging->field_count; i++)
        tg_dictionary_destroy(&staging->fields[i].texts);
    for (int i = 0; i < TG_COUNT(staging->ids); i++) tg_dictionary_destroy(&staging->ids[i]);
    if (staging->spool) fclose(staging->spool);
    free(staging->fields);
    free(staging->events);
}

static tg_status grow(tg_staging *staging)
{
    const int64_t capacity = tg_max(FIRST_CAPACITY, 2 * staging->capacity);
    tg_staged_event *events = realloc(staging->events, (size_t)capacity * sizeof *events);
    if (!events)
        return tg_fail(TG_FAILED, "not enough memory for more than %s events",
                       tg_count_text(staging->count).text);
    staging->events = events;
    staging->capacity = capacity;
    return TG_OK;
}

static tg_status make_real(tg_stamp *stamp)
{
    if (llabs(stamp->integer) > TG_EXACT_LIMIT)
        return tg_fail(
            TG_BAD_INPUT,
            "some times have fractions or exponents, so all are float64, which can't hold the time "
            "%" PRId64 " exactly; write every time as an integer",
            stamp->integer);
    stamp->real = (double)stamp->integer;
    return TG_OK;
}

/* Gives a new time and all earlier ones the same type. */
static tg_status match_times(tg_staging *staging, tg_moment *moment)
{
    if (staging->real_times) return moment->integer ? make_real(&moment->stamp) : TG_OK;
    if (moment->integer) return TG_OK;
    staging->real_times = true;
    tg_status status = TG_OK;
    for (int64_t i = 0; !status && i < staging->count; i++) status = make_real(&staging->events[i].stamp);
    return status;
}

tg_status tg_staging_add(tg_staging *staging, const char *source, const char *destination, tg_moment moment,
                         const float *values)
{
    tg_status status = staging->count < staging->capacity ? TG_OK : grow(staging);
    if (!status) status = match_times(staging, &moment);
    tg_staged_event event = {.stamp = moment.stamp, .arrival = staging->count};
    if (!status) status = tg_dictionary_add(&staging->ids[0], source, &event.ends[0]);
    if (!status) status = tg_dictionary_add(&staging->ids[staging->bipartite], destination, &event.ends[1]);
    if (status) return status;

    const size_t count = (size_t)tg_staging_value_count(staging);
    if (count && fwrite(values, sizeof *values, count, staging->spool) != count)
        return tg_fail(TG_FAILED, "cannot write a temporary file beside the output: %s", strerror(errno));
    const bool integer = !staging->real_times;
    if (staging->count)
        staging->unsorted |= tg_stamp_ordinal(event.stamp, integer) <
                             tg_stamp_ordinal(staging->events[staging->count - 1].stamp, integer);
    staging->events[staging->count++] = event;
    return TG_OK;
}

tg_status tg_staging_shape(const tg_staging *staging, tg_dataset_shape *shape)
{
    int64_t edge_dim = 0;
    for (int i = 0; i < staging->field_count; i++)
        edge_dim += staging->fields[i].category ? staging->fields[i].texts.count : 1;
    if (edge_dim > TG_MAX_FEATURES)
        return tg_fail(TG_BAD_INPUT, "the categories make %s features, and there may be %s",
                       tg_count_text(edge_dim).text, tg_count_text(TG_MAX_FEATURES).text);
    *shape = (tg_dataset_shape){.events = staging->count,
                                .nodes = (tg_node)staging->ids[0].count + staging->ids[1].count,
                                .edge_dim = (int)edge_dim,
                                .has_labels = staging->has_labels,
                                .has_names = true,
                                .train_end = -1,
                                .val_end = -1,
                                .clock.integer = !staging->real_times};
    return TG_OK;
}
