#include "cli/inference_command.h"

#include "cli/paths.h"
#include "io/csv.h"

static tg_status prepare(tg_inference_command *command, const tg_request_settings *requests,
                         const char *output, bool replace)
{
    tg_status status =
        tg_csv_is_standard(output) ? TG_OK : tg_trained_check_output(&command->trained, output, replace);
    if (!status) status = tg_ids_load(&command->ids, command->trained.settings.data);
    return status ? status : tg_requests_create(&command->requests, &command->ids, requests);
}

tg_status tg_inference_command_begin(tg_inference_command *command, const tg_trained_settings *trained,
                                     const tg_request_settings *requests, const char *output, bool replace,
                                     tg_comm *comm)
{
    *command = (tg_inference_command){.output = output};
    comm->timeout = trained->running.timeout;
    const tg_status status = tg_trained_find(&command->trained, trained, true, comm);
    return status ? status
                  : tg_comm_agree(comm, comm->rank ? TG_OK : prepare(command, requests, output, replace));
}

/* Nothing is evaluated or trained, so the run's negatives need no room, and appended events need none
 * stored. */
tg_status tg_inference_command_load(tg_inference_command *command, bool ranks)
{
    tg_train_settings *s = &command->trained.settings;
    s->negatives = s->select = -1;
    s->train_negatives = tg_min(s->train_negatives, 1);
    return tg_trained_load(&command->trained, (tg_job_use){.whole = true, .ranks = ranks});
}

tg_status tg_inference_command_answer(tg_inference_command *command, tg_inference inference, void **answers)
{
    inference.rows = command->requests.rows;
    inference.count = command->requests.count;
    return tg_inference_run(&command->trained, inference, &command->arena, answers);
}

tg_status tg_inference_command_end(tg_inference_command *command, const char *format, tg_status status)
{
    if (!status && !command->trained.comm->rank && !tg_csv_is_standard(command->output)) {
        tg_note("wrote %s", command->output);
        tg_warn_of_ending(command->output, format);
    }
    tg_arena_release(&command->arena);
    tg_requests_destroy(&command->requests);
    tg_ids_destroy(&command->ids);
    return tg_trained_finish(&command->trained, status);
}
