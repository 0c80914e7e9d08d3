#include "base/progress.h"

#include "base/call.h"
#include "base/system.h"

tg_progress tg_progress_begin(const char *label, int64_t total, const char *items)
{
    return (tg_progress){.label = label, .items = items, .total = (double)total, .began = tg_seconds()};
}

void tg_progress_show(const tg_progress *progress, double done)
{
    const tgpipe_client *client = &tg_call_current()->client;
    if (!client->progress || done <= progress->earlier) return;
    const double seconds = tg_seconds() - progress->began;
    client->progress(client->user,
                     &(tgpipe_progress){progress->label, progress->items, done, progress->total, seconds,
                                        (done - progress->earlier) / seconds, progress->is_pass});
}

void tg_progress_end(void)
{
    const tgpipe_client *client = &tg_call_current()->client;
    if (client->progress) client->progress(client->user, NULL);
}
