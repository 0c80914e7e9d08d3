/* Classes, from /events/label: each distinct label of the training split is one. Both functions are
 * collective, with an agreed status. */
#pragma once

#include "train/local_events.h"

enum { TG_MAX_CLASSES = 4096 };

/* Only finds the classes. */
tg_status tg_labels_list(tg_labels *labels, tg_dataset *dataset, tg_event train_end, const tg_comm *comm,
                         tg_arena *arena);

/* Gives a stream its labels. The weights of the events that training sees have a mean of 1, counting those
 * without a label as 0; if `balanced`, each class has an equal share of their sum. */
tg_status tg_labels_load(tg_local_events *local, tg_dataset *dataset, tg_event train_end, bool balanced,
                         const tg_comm *comm);

/* Not collective. TG_NO_ROW for a missing label, and the number of classes for one that is none's. */
tg_row tg_labels_class_of(const tg_labels *labels, double label);
