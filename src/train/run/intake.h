/* What `train` does for a command that names no run folder, or whose data is not yet a data set. */
#pragma once

#include "train/run/run_folder.h"

/* The storage of paths that the settings may come to point at. */
typedef struct {
    tg_path folder, data;
    bool imported, made_folder; /* by this rank, in this job */
} tg_intake;

/* Collective, with an agreed status. Without -o, names a new folder after the model and the time. */
tg_status tg_intake_name_folder(tg_intake *intake, tg_train_settings *settings, const tg_comm *comm);

/* Collective, with an agreed status. If the data is something to import, rank 0 opens the claimed folder and
 * imports it there as data.h5, which the settings then name. One that is there already is never
 * replaced: it is used if it is a run's copy of this input, and refused otherwise. */
tg_status tg_intake_import(tg_intake *intake, tg_train_settings *settings, tg_run_folder *folder,
                           bool goes_on, const tg_comm *comm);

/* After a set-up that failed: leaves no trace of that. */
void tg_intake_undo(const tg_intake *intake, tg_run_folder *folder);
