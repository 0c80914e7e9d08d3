/* The call into the library that this thread is in. It holds the client's callbacks, so that code at any
 * depth can log, report progress and be cancelled without being handed them. */
#pragma once

#include <locale.h>

#include "base/status.h"

typedef struct tg_call {
    tgpipe_client client;
    bool has_checkpoints; /* training is under way, and is cancelled only where it can write one */
    bool is_atomic;       /* it is changing a handle, and meanwhile can't be cancelled */
    tg_status failure;    /* see tg_call_fail */
    tg_line cause;
    char cancelled[96];     /* the words with which the client has cancelled the call; else empty */
    double polled, resumed; /* the latest turn of a wait; and the end of the process's latest suspension */

    struct tg_call *outer;
    locale_t locale, outer_locale;
} tg_call;

/* `call` stays where it is until its end. Meanwhile this thread reads and writes numbers as the C locale
 * does. `client` may be NULL. */
void tg_call_begin(tg_call *call, const tgpipe_client *client);

/* Returns the failure that tg_call_fail has kept, or else `status`. */
tg_status tg_call_end(tg_call *call, tg_status status);

/* Outside any call, one without callbacks. */
tg_call *tg_call_current(void);

/* Keeps the first failure of a place that can't return it, with this thread's message. */
void tg_call_fail(tg_status status);

/* That failure, with its message restored; or else `status`. */
tg_status tg_call_status(tg_status status);

/* Asks the client whether to stop, unless it has said so. Returns NULL, or the words that complete "stopped
 * ...". */
const char *tg_call_cancellation(void);

/* The same as a status, for work that leaves no checkpoint. Once training has some, it is always TG_OK. */
tg_status tg_call_check_cancelled(void);

/* Tell the client what this rank is doing. */
void tg_call_report(tgpipe_activity activity);
void tg_call_set_place(const char *place, int64_t step);

/* Put around a call of another library that waits for `what` and can't be polled. Only the client can end
 * such a wait. */
void tg_call_block(double timeout, const char *what);
void tg_call_unblock(void);
