#include "train/run/auto_import.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/watchdog.h"
#include "io/import/import.h"
#include "models/model.h"

tg_status tg_auto_import_name_folder(tg_auto_import *auto_import, tg_train_settings *settings,
                                     const tg_comm *comm)
{
    if (settings->output) return TG_OK;
    if (settings->restart.resume)
        return tg_fail(TG_BAD_INPUT, "--resume needs the run's folder: give -o RUN");
    char stamp[32] = "";
    const time_t now = time(NULL);
    struct tm local;
    if (localtime_r(&now, &local)) strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &local);
    const tg_status status = tg_path_format(&auto_import->folder, "runs/%s-%s-%d",
                                            tg_model_names[settings->model], stamp, (int)getpid());
    tg_comm_broadcast(comm, &auto_import->folder, sizeof auto_import->folder, 0);
    settings->output = auto_import->folder.text;
    tg_comm_note(comm, "note: without -o, the run folder is %s", settings->output);
    return tg_comm_agree(comm, status);
}

/* Means and scales must not come from validation or test events. */
static tg_status choose_fit_share(tg_import_settings *table, const char *split)
{
    if (!split || !(table->normalize || table->missing == TG_MISSING_MEAN)) return TG_OK;
    table->fit_share = tg_split_training_share(split);
    if (table->fit_share > 0) return TG_OK;
    return tg_fail(
        TG_BAD_INPUT,
        "--%s needs the share of events that are for training, which --split %s doesn't give; split "
        "by shares, or use `tgpipe import --fit-share` first",
        table->normalize ? "normalize" : "missing mean", split);
}

static tg_status import(tg_auto_import *auto_import, const tg_train_settings *settings, const char *absolute,
                        tg_run_folder *folder)
{
    tg_import_settings table = settings->importing ? *settings->importing : (tg_import_settings){0};
    tg_dataset_shape shape;
    table.input = settings->data;
    table.run_input = absolute;
    tg_status status = choose_fit_share(&table, settings->split);
    if (status) return status;
    auto_import->made_folder = access(folder->path, F_OK) != 0;
    status = tg_run_folder_open(folder, settings);
    if (!status) status = tg_import(&table, auto_import->data.text, &shape);
    auto_import->imported = !status;
    return status;
}

static tg_status reuse(const char *copy, const char *typed, const char *absolute)
{
    tg_path origin;
    if (!tg_import_origin(copy, &origin))
        return tg_fail(TG_BAD_INPUT,
                       "%s is not a run's copy of %s, and is left alone; give it as DATA, or choose another "
                       "folder with -o",
                       copy, typed);
    if (strcmp(origin.text, absolute) != 0)
        return tg_fail(TG_BAD_INPUT,
                       "--resume: the run's input was %s, and this command has %s; give %s as DATA to go on "
                       "with the first, or start another run with -o",
                       origin.text, absolute, copy);
    tg_note("note: %s is not read again, and flags for reading it have no effect: the run has it as %s",
            typed, copy);
    return TG_OK;
}

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Whether DATA is gone, and had the name of the text that the run has a copy of. */
static bool was_imported(const char *copy, const char *typed, tg_path *origin)
{
    return access(typed, F_OK) && tg_import_origin(copy, origin) &&
           !strcmp(last_name(origin->text), last_name(typed));
}

static tg_status take_in(tg_auto_import *auto_import, const tg_train_settings *settings,
                         tg_run_folder *folder)
{
    const char *typed = settings->data;
    tg_path resolved;
    struct stat facts;
    const bool found = strcmp(typed, "-") != 0 && (realpath(typed, resolved.text) ||
                                                   was_imported(auto_import->data.text, typed, &resolved));
    const char *absolute = found ? resolved.text : typed;
    return lstat(auto_import->data.text, &facts) ? import(auto_import, settings, absolute, folder)
                                                 : reuse(auto_import->data.text, typed, absolute);
}

tg_status tg_auto_import_run(tg_auto_import *auto_import, tg_train_settings *settings, tg_run_folder *folder,
                             bool goes_on, const tg_comm *comm)
{
    tg_path origin;
    tg_status status = tg_path_format(&auto_import->data, "%s/data.h5", folder->path);
    if (!tg_comm_sum(comm, !comm->rank && (tg_import_applies(settings->data) ||
                                           (goes_on && was_imported(auto_import->data.text, settings->data,
                                                                    &origin))))) {
        if (settings->importing)
            tg_comm_note(comm, "note: the flags for reading text do not apply to a data set");
        return TG_OK;
    }
    tg_watchdog_set_place("importing", 0);
    if (!status && !comm->rank) status = take_in(auto_import, settings, folder);
    settings->data = auto_import->data.text;
    tg_comm patient = *comm; /* an import takes as long as it takes */
    patient.timeout = 0;
    return tg_comm_agree(&patient, status);
}

void tg_auto_import_undo(const tg_auto_import *auto_import, tg_run_folder *folder)
{
    if (auto_import->imported) unlink(auto_import->data.text);
    tg_run_folder_release(folder);
    if (auto_import->made_folder) rmdir(folder->path);
}
