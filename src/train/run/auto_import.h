/* Names a run folder for a `train` command that gives none, and imports data that is not yet a data set. */
#pragma once

#include "train/run/run_folder.h"

/* The storage of paths that the settings may come to point at. */
typedef struct {
    tg_path folder, data;
    bool imported, made_folder; /* by this rank, in this job */
} tg_auto_import;

/* Collective, with an agreed status. Without -o, names a new folder after the model and the time. */
tg_status tg_auto_import_name_folder(tg_auto_import *auto_import, tg_train_settings *settings,
                                     const tg_comm *comm);

/* Collective, with an agreed status. If the data is something to import, rank 0 opens the claimed folder and
 * imports it there as data.h5, which the settings then name. One that is there already is never
 * replaced: it is used if it is a run's copy of this input, and refused otherwise. */
tg_status tg_auto_import_run(tg_auto_import *auto_import, tg_train_settings *settings, tg_run_folder *folder,
                             bool goes_on, const tg_comm *comm);

/* After a set-up that failed: removes the imported data, and a folder that was made for it. */
void tg_auto_import_undo(const tg_auto_import *auto_import, tg_run_folder *folder);
