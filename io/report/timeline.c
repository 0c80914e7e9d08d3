/* Printed as it goes, since a million events would be gigabytes as Jansson's values. No text in it is the
 * user's, so none needs escaping. */
#include "io/report/timeline.h"

#include <errno.h>

static const double microseconds = 1e6;
static const char opening[] = "{\"otherData\":{\"format\":\"tgpipe trace\"";

bool tg_is_timeline(const char *path)
{
    char start[sizeof opening] = "";
    FILE *file = fopen(path, "re");
    if (!file) return false;
    const bool same = fgets(start, sizeof start, file) && !strcmp(start, opening);
    fclose(file);
    return same;
}

tg_status tg_timeline_create(tg_timeline *timeline, const char *path)
{
    *timeline = (tg_timeline){.path = path};
    const tg_status status = tg_temp_file_name(&timeline->temp, path);
    if (status) return status;
    timeline->file = fopen(timeline->temp.text, "we");
    if (!timeline->file) return tg_fail(TG_FAILED, "cannot write %s: %s", path, strerror(errno));
    fprintf(timeline->file, "%s,\"format_version\":1},\"traceEvents\":[", opening);
    return TG_OK;
}

/* All of an event but its closing brace. */
static void begin_event(FILE *file, int rank, const tg_timed_span *span, char phase, double time)
{
    fprintf(file,
            ",\n{\"name\":\"%s\",\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":%.3f,\"args\":{\"step\":%lld}",
            tg_stage_names[span->stage], phase, rank + 1, rank + 1, time * microseconds,
            (long long)span->step + 1);
}

void tg_timeline_add(tg_timeline *timeline, int rank, const tg_timed_span *spans, int64_t count)
{
    FILE *file = timeline->file;
    fprintf(file, "%s\n{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":%d,\"args\":{\"name\":\"rank %d\"}}",
            rank ? "," : "", rank + 1, rank);
    for (const tg_timed_span *span = spans; span < spans + count; span++) {
        /* Transfers may overlap, so they are asynchronous events. Each span is a pair of events, since
         * durations could come to overlap by rounding. */
        for (int end = 0; end < 2; end++) {
            begin_event(file, rank, span, (span->transfer ? "be" : "BE")[end],
                        end ? span->ended : span->began);
            if (span->transfer)
                fprintf(file, ",\"cat\":\"in flight\",\"id2\":{\"local\":\"0x%llx\"}",
                        (long long)timeline->transfers);
            fputc('}', file);
        }
        timeline->transfers += span->transfer;
    }
}

tg_status tg_timeline_close(tg_timeline *timeline)
{
    fprintf(timeline->file, "\n]}\n");
    const bool failed = ferror(timeline->file);
    tg_status status = TG_OK;
    if (fclose(timeline->file) || failed)
        status = tg_fail(TG_FAILED, "cannot write %s: %s", timeline->path, strerror(errno));
    return tg_temp_file_finish(&timeline->temp, timeline->path, status);
}
