/* Labels and outcomes for events that a data set already has, from a user's table. Not collective. */
#pragma once

#include "data/ids.h"
#include "data/labels.h"

/* Reads the table that the `given` settings have as their input, and lists what it changes. Of several rows
 * for one event the last counts, and an empty cell changes nothing. The caller frees the zeroed `changes`. */
tg_status tg_late_labels_read(const tg_import_settings *given, const tg_ids *ids, tg_dataset *dataset,
                              tg_late_values *changes);

/* Replaces the data set `path` by one with those changes, if there are any, and counts them by
 * tg_late_column. */
tg_status tg_late_labels_append(const tg_import_settings *settings, const char *path,
                                int64_t counts[TG_LATE_COLUMNS]);

/* Warns of the labels that are of none of these classes, if there are classes. */
void tg_late_labels_warn_of_new(const tg_late_values *changes, const tg_labels *labels);
