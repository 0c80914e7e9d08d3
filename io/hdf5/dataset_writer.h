/* Writes a data set from one process, piece by piece. It appears whole, or not at all. See
 * docs/reference/data-file.md.
 *
 * The first failure sticks and later calls do nothing, so a caller need check only its last call of a row. */
#pragma once

#include "base/arena.h"
#include "io/hdf5/dataset.h"

typedef struct tg_dataset_writer tg_dataset_writer;

/* Starts a temporary file of `path`. Of `shape` it uses the counts, the widths, the columns that it has and
 * `clock.integer`; features are float32 unless their element is TG_UINT8. `*created` is NULL after a
 * failure. */
tg_status tg_dataset_create(tg_dataset_writer **created, const char *path, const tg_dataset_shape *shape);

/* Starts a temporary file of the data set `path` with more rows, to be written as for a new one. All else in
 * the file is carried over, unless the temporary file is given something of that name. New events have no
 * candidates. The texts and attributes that are replaced are recorded, for tg_dataset_undo. */
tg_status tg_dataset_extend(tg_dataset_writer **created, const char *path, const tg_dataset_shape *before,
                            const tg_dataset_shape *shape);

/* Carries over a group of another file, if that has it, without the array `omitted`. */
struct tg_h5_file;
void tg_dataset_copy_group(tg_dataset_writer *writer, struct tg_h5_file *from, const char *group,
                           const char *omitted);

/* Adds the checksums, and puts the temporary file in place, if neither `status` nor a write has failed, and
 * removes it otherwise. Frees the writer, which may be NULL if `status` is a failure. Returns the first
 * failure. */
tg_status tg_dataset_finish(tg_dataset_writer *writer, tg_status status);

/* Room for `count` events of `shape`; or, for 0, for a chunk of its events. */
tg_event_columns tg_event_columns_take(tg_arena *arena, const tg_dataset_shape *shape, int64_t count);

/* Write rows [first, first + count). Every row must be written before the finish. */
tg_status tg_dataset_write_events(tg_dataset_writer *writer, tg_event first, int64_t count,
                                  const tg_event_columns *events);
tg_status tg_dataset_write_node_features(tg_dataset_writer *writer, tg_node first, int64_t count,
                                         const float *rows);

/* Once, after the events. A new file gets these as its list of late values. In an extension they join that
 * list, and change the labels and outcomes. */
tg_status tg_dataset_put_late(tg_dataset_writer *writer, const tg_late_value *changes, int64_t count);

/* Write a whole further array. Strings are UTF-8. */
tg_status tg_dataset_put_texts(tg_dataset_writer *writer, const char *name, int64_t count,
                               const char *const *texts);
tg_status tg_dataset_put_bytes(tg_dataset_writer *writer, const char *name, int64_t count,
                               const uint8_t *bytes);
tg_status tg_dataset_put_reals(tg_dataset_writer *writer, const char *name, int64_t count,
                               const double *reals);

/* Record where the data came from, as attributes of `group`. */
void tg_dataset_set_text(tg_dataset_writer *writer, const char *group, const char *name, const char *text);
void tg_dataset_set_integer(tg_dataset_writer *writer, const char *group, const char *name, int64_t value);
