#include "api/context.h"

#include <stdlib.h>

#include "base/progress.h"

const char *tgpipe_message(void)
{
    return tg_message();
}

const char *tgpipe_version(void)
{
    return TG_VERSION;
}

tgpipe_status tgpipe_context_create(tgpipe_context **context, const tgpipe_client *client,
                                    const void *mpi_comm)
{
    if (!context) return tg_require(context, "context");
    *context = NULL;
    tgpipe_context made = {.client = client ? *client : (tgpipe_client){0}};
    tg_status status = tg_comm_create(&made.comm, mpi_comm);
    if (status) return status;
    tg_scope scope;
    tg_scope_begin(&scope, &made);
    status = tg_scope_end(&scope, tg_scope_allocate(&scope, (void *)context, sizeof made));
    if (*context)
        **context = made;
    else
        tg_comm_destroy(&made.comm);
    return status;
}

void tgpipe_context_destroy(tgpipe_context *context)
{
    if (context) tg_comm_destroy(&context->comm);
    free(context);
}

int tgpipe_context_rank(const tgpipe_context *context)
{
    return context ? context->comm.rank : 0;
}

void tg_scope_begin(tg_scope *scope, const tgpipe_context *context)
{
    *scope =
        (tg_scope){.comm = context ? context->comm : TG_COMM_ALONE, .threading = tg_cpu_threading_begin()};
    tg_call_begin(&scope->call, context ? &context->client : NULL);
}

tg_status tg_scope_end(tg_scope *scope, tg_status status)
{
    tg_progress_end();
    tg_arena_release(&scope->arena);
    tg_cpu_threading_end(scope->threading);
    return tg_call_end(&scope->call, status);
}

tg_status tg_scope_parse(const tg_scope *scope, const tg_option_group *table, const char *const *given,
                         void *options, tg_arena *arena)
{
    return tg_comm_agree(&scope->comm, tg_options_parse(table, given, options, arena));
}

tg_status tg_scope_allocate(const tg_scope *scope, void *handle, size_t bytes)
{
    void *memory = calloc(1, bytes);
    const tg_status status =
        tg_comm_agree(&scope->comm, memory ? TG_OK : tg_fail(TG_FAILED, "out of memory"));
    if (status) free(memory);
    *(void **)handle = status ? NULL : memory;
    return status;
}
