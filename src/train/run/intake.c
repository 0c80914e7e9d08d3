#include "train/run/intake.h"

#include <time.h>
#include <unistd.h>

#include "base/watchdog.h"
#include "io/import/import.h"
#include "models/model.h"

tg_status tg_intake_name_folder(tg_intake *intake, tg_train_settings *settings, const tg_comm *comm)
{
    if (settings->output) return TG_OK;
    if (settings->restart.resume)
        return tg_fail(TG_BAD_INPUT, "--resume needs the run's folder: give -o RUN");
    char stamp[32] = "";
    const time_t now = time(NULL);
    struct tm local;
    if (localtime_r(&now, &local)) strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &local);
    const tg_status status = tg_path_format(&intake->folder, "runs/%s-%s-%d", tg_model_names[settings->model],
                                            stamp, (int)getpid());
    tg_comm_broadcast(comm, &intake->folder, sizeof intake->folder, 0);
    settings->output = intake->folder.text;
    tg_comm_note(comm, "note: without -o, the run folder is %s", settings->output);
    return tg_comm_agree(comm, status);
}

static tg_status import(tg_intake *intake, const tg_train_settings *settings, tg_run_folder *folder)
{
    tg_import_settings table = settings->importing ? *settings->importing : (tg_import_settings){0};
    tg_dataset_shape shape;
    table.input = settings->data;
    intake->made_folder = access(folder->path, F_OK) != 0;
    tg_status status = tg_run_folder_open(folder, settings);
    if (!status) status = tg_import(&table, intake->data.text, &shape);
    intake->imported = !status;
    return status;
}

tg_status tg_intake_import(tg_intake *intake, tg_train_settings *settings, tg_run_folder *folder,
                           bool goes_on, const tg_comm *comm)
{
    if (!tg_comm_sum(comm, !comm->rank && tg_import_applies(settings->data))) {
        if (settings->importing)
            tg_comm_note(comm, "note: the flags for reading text do not apply to a data set");
        return TG_OK;
    }
    tg_status status = tg_path_format(&intake->data, "%s/data.h5", folder->path);
    tg_watchdog_set_place("importing", 0);
    if (!status && !comm->rank && (!goes_on || access(intake->data.text, F_OK) != 0))
        status = import(intake, settings, folder);
    settings->data = intake->data.text;
    tg_comm patient = *comm; /* an import takes as long as it takes */
    patient.timeout = 0;
    return tg_comm_agree(&patient, status);
}

void tg_intake_undo(const tg_intake *intake, tg_run_folder *folder)
{
    if (intake->imported) unlink(intake->data.text);
    tg_run_folder_release(folder);
    if (intake->made_folder) rmdir(folder->path);
}
