#include "cli/asking.h"

#include "cli/paths.h"
#include "io/csv.h"

static tg_status prepare(tg_asking *a, const tg_request_settings *requests, const char *output, bool replace)
{
    tg_status status =
        tg_csv_is_standard(output) ? TG_OK : tg_trained_check_output(&a->trained, output, replace);
    if (!status) status = tg_ids_load(&a->ids, a->trained.settings.data);
    return status ? status : tg_requests_create(&a->requests, &a->ids, requests);
}

tg_status tg_asking_begin(tg_asking *a, const tg_trained_settings *trained,
                          const tg_request_settings *requests, const char *output, bool replace,
                          tg_comm *comm)
{
    *a = (tg_asking){.output = output};
    comm->timeout = trained->running.timeout;
    const tg_status status = tg_trained_find(&a->trained, trained, true, comm);
    return status ? status : tg_comm_agree(comm, comm->rank ? TG_OK : prepare(a, requests, output, replace));
}

/* Nothing is judged or trained, so the run's negatives need no room, and appended events need none stored. */
tg_status tg_asking_load(tg_asking *a, bool ranks)
{
    tg_train_settings *s = &a->trained.settings;
    s->negatives = s->select = -1;
    s->train_negatives = tg_min(s->train_negatives, 1);
    return tg_trained_load(&a->trained, (tg_job_use){.whole = true, .ranks = ranks});
}

tg_status tg_asking_answer(tg_asking *a, tg_consultation consultation, void **answers)
{
    consultation.rows = a->requests.rows;
    consultation.count = a->requests.count;
    return tg_consult(&a->trained, consultation, &a->arena, answers);
}

tg_status tg_asking_end(tg_asking *a, const char *format, tg_status status)
{
    if (!status && !a->trained.comm->rank && !tg_csv_is_standard(a->output)) {
        tg_note("wrote %s", a->output);
        tg_warn_of_ending(a->output, format);
    }
    tg_arena_release(&a->arena);
    tg_requests_destroy(&a->requests);
    tg_ids_destroy(&a->ids);
    return tg_trained_finish(&a->trained, status);
}
