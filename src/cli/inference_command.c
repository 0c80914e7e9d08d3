#include "cli/inference_command.h"

#include "cli/paths.h"
#include "io/csv.h"

static tg_status prepare(tg_inference_command *a, const tg_request_settings *requests, const char *output,
                         bool replace)
{
    tg_status status =
        tg_csv_is_standard(output) ? TG_OK : tg_trained_check_output(&a->trained, output, replace);
    if (!status) status = tg_ids_load(&a->ids, a->trained.settings.data);
    return status ? status : tg_requests_create(&a->requests, &a->ids, requests);
}

tg_status tg_inference_command_begin(tg_inference_command *a, const tg_trained_settings *trained,
                                     const tg_request_settings *requests, const char *output, bool replace,
                                     tg_comm *comm)
{
    *a = (tg_inference_command){.output = output};
    comm->timeout = trained->running.timeout;
    const tg_status status = tg_trained_find(&a->trained, trained, true, comm);
    return status ? status : tg_comm_agree(comm, comm->rank ? TG_OK : prepare(a, requests, output, replace));
}

/* Nothing is evaluated or trained, so the run's negatives need no room, and appended events need none
 * stored. */
tg_status tg_inference_command_load(tg_inference_command *a, bool ranks)
{
    tg_train_settings *s = &a->trained.settings;
    s->negatives = s->select = -1;
    s->train_negatives = tg_min(s->train_negatives, 1);
    return tg_trained_load(&a->trained, (tg_job_use){.whole = true, .ranks = ranks});
}

tg_status tg_inference_command_answer(tg_inference_command *a, tg_inference inference, void **answers)
{
    inference.rows = a->requests.rows;
    inference.count = a->requests.count;
    return tg_inference_run(&a->trained, inference, &a->arena, answers);
}

tg_status tg_inference_command_end(tg_inference_command *a, const char *format, tg_status status)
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
