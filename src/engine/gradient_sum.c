#include "engine/gradient_sum.h"

#include "base/system.h"

void tg_gradient_sum_create(tg_gradient_sum *s, tg_program *program, tg_backend *backend, const tg_comm *comm)
{
    *s = (tg_gradient_sum){program, .backend = backend};
    tg_channel_create(&s->channel, comm, "gradients");
}

void tg_gradient_sum_begin(tg_gradient_sum *s)
{
    tg_backend *backend = s->backend;
    const tg_program *program = s->program;
    const int part = s->begun++;
    const int64_t first = part ? 0 : program->first_early,
                  end = part ? program->first_early : program->trained_count + 1;
    s->parts[part].next = backend->sum ? end : first;
    s->parts[part].end = end;
    if (first == end) return;
    if (backend->sum) {
        tg_backend_order(backend, TG_QUEUE_MOVE, TG_QUEUE_STEP);
        backend->sum(backend, (float *)program->gradients.device + first, end - first);
        s->channel.bytes_sent += (end - first) * (int64_t)sizeof(float);
        return;
    }
    tg_mirror_download(backend, TG_QUEUE_STEP, program->gradients, (size_t)first * sizeof(float),
                       (size_t)(end - first) * sizeof(float));
    s->parts[part].on_host = backend->mark(backend, TG_QUEUE_STEP);
    tg_gradient_sum_poll(s);
}

bool tg_gradient_sum_poll(tg_gradient_sum *s)
{
    while (tg_comm_request_poll(&s->request)) {
        while (s->sent < s->begun && s->parts[s->sent].next == s->parts[s->sent].end) s->sent++;
        if (s->sent == s->begun) return true;
        if (!s->backend->reached(s->backend, s->parts[s->sent].on_host)) break;
        int64_t *next = &s->parts[s->sent].next;
        const int64_t count = tg_min(tg_chunk_rows(sizeof(float)), s->parts[s->sent].end - *next);
        tg_allreduce_begin(&s->request, &s->channel, (float *)s->program->gradients.host + *next, (int)count);
        *next += count;
    }
    return false;
}

void tg_gradient_sum_end(tg_gradient_sum *s)
{
    s->begun = s->sent = 0;
    if (s->backend->sum)
        tg_backend_order(s->backend, TG_QUEUE_STEP, TG_QUEUE_MOVE);
    else
        tg_mirror_upload(s->backend, TG_QUEUE_STEP, s->program->gradients, 0,
                         (size_t)(s->program->trained_count + 1) * sizeof(float));
}
