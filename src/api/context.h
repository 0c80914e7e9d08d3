/* What every function of tgpipe.h does on its way in and out. */
#pragma once

#include "base/call.h"
#include "base/option.h"
#include "comm/comm.h"
#include "cpu/library.h"

struct tgpipe_context {
    tgpipe_client client;
    tg_comm comm;
};

/* One call of the library. It stays where it is from its beginning to its end. */
typedef struct {
    tg_call call;
    tg_comm comm;   /* the context's ranks, without a timeout until the options give one */
    tg_arena arena; /* lasts as long as the call */
    tg_cpu_threading threading;
} tg_scope;

/* `context` may be NULL. */
void tg_scope_begin(tg_scope *scope, const tgpipe_context *context);

/* Restores the caller's threading and locale, and returns what the call is to return. */
tg_status tg_scope_end(tg_scope *scope, tg_status status);

/* Collective, with an agreed status. tg_options_parse, with texts in `arena`. */
tg_status tg_scope_parse(const tg_scope *scope, const tg_option_group *table, const char *const *given,
                         void *options, tg_arena *arena);

/* Collective, with an agreed status. Sets the pointer at `handle` to so many zeroed bytes of malloc's, or to
 * NULL. */
tg_status tg_scope_allocate(const tg_scope *scope, void *handle, size_t bytes);

/* Refuses an argument that is NULL. */
static inline tg_status tg_require(const void *argument, const char *name)
{
    return argument ? TG_OK : tg_fail(TG_BAD_INPUT, "the argument `%s` is NULL", name);
}
