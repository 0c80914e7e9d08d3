#include "base/call.h"

#include "base/system.h"

static _Thread_local tg_call outside, *current;

void tg_call_begin(tg_call *call, const tgpipe_client *client)
{
    *call = (tg_call){.outer = current, .locale = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (client) call->client = *client;
    call->outer_locale = uselocale(call->locale);
    current = call;
}

tg_status tg_call_end(tg_call *call, tg_status status)
{
    status = tg_call_status(status);
    current = call->outer;
    uselocale(call->outer_locale);
    if (call->locale) freelocale(call->locale);
    return status;
}

tg_call *tg_call_current(void)
{
    return current ? current : &outside;
}

void tg_call_fail(tg_status status)
{
    tg_call *call = tg_call_current();
    if (call->failure) return;
    call->failure = status;
    call->cause = tg_line_of("%s", tg_message());
}

tg_status tg_call_status(tg_status status)
{
    const tg_call *call = tg_call_current();
    return call->failure ? tg_fail(call->failure, "%s", call->cause.text) : status;
}

const char *tg_call_cancellation(void)
{
    tg_call *call = tg_call_current();
    const char *words = call->client.cancel && !*call->cancelled
                            ? call->client.cancel(call->client.user, call->has_checkpoints)
                            : NULL;
    if (words) snprintf(call->cancelled, sizeof call->cancelled, "%s", *words ? words : "on request");
    return *call->cancelled ? call->cancelled : NULL;
}

tg_status tg_call_check_cancelled(void)
{
    const tg_call *call = tg_call_current();
    const char *why = call->has_checkpoints || call->is_atomic ? NULL : tg_call_cancellation();
    return why ? tg_fail(TG_STOPPED, "stopped %s", why) : TG_OK;
}

void tg_call_report(tgpipe_activity activity)
{
    const tgpipe_client *client = &tg_call_current()->client;
    if (client->activity) client->activity(client->user, &activity);
}

void tg_call_set_place(const char *place, int64_t step)
{
    tg_call_report((tgpipe_activity){.place = place, .step = step});
}

void tg_call_block(double timeout, const char *what)
{
    tg_call_report(
        (tgpipe_activity){.waiting_for = what, .since = tg_seconds(), .timeout = timeout, .blocked = true});
}

void tg_call_unblock(void)
{
    tg_call_report((tgpipe_activity){0});
}
