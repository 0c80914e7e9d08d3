/* What `train` does for a command that names no run folder, or whose data is not yet a data set. */
#pragma once

#include "train/run/run_folder.h"

/* The storage of paths that the settings may come to point at. */
typedef struct {
    tg_path folder, data;
    bool imported, made_folder; /* by this rank, in this job */
} tg_provision;

/* Collective, with an agreed status. Without -o, names a new folder after the model and the time. */
tg_status tg_provision_name_folder(tg_provision *provision, tg_train_settings *settings, const tg_comm *comm);

/* Collective, with an agreed status. If the data is something to import, rank 0 opens the claimed folder and
 * imports it there as data.h5, which the settings then name. One that is there already is never
 * replaced: it is used if it is a run's copy of this input, and refused otherwise. */
tg_status tg_provision_import(tg_provision *provision, tg_train_settings *settings, tg_run_folder *folder,
                              bool goes_on, const tg_comm *comm);

/* After a set-up that failed: leaves no trace of that. */
void tg_provision_undo(const tg_provision *provision, tg_run_folder *folder);
