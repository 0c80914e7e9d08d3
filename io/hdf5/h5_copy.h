/* Copying from one file of this rank alone to another. A failure sticks in the file that is written. */
#pragma once

#include "io/hdf5/h5.h"

/* Copies the first `count` rows to an array of the same width, converting them to its type. */
void tg_h5_copy_rows(const tg_h5_array *from, const tg_h5_array *to, int64_t count);

/* The same to a new array of `type`, or if that is negative of the same type. Strings are packed anew. */
void tg_h5_copy_array(const tg_h5_array *from, tg_h5_file *to, const char *name, hid_t type, int64_t count);

/* Whether `path` is one of `groups` (NULL-terminated), or inside one. */
bool tg_h5_is_under(const char *path, const char *const *groups);

/* Copies every attribute, array, group and link that `to` doesn't have. Groups and contiguous arrays under
 * `renewed` (or NULL) are made anew, in the layout of `to`; all else keeps its own. */
void tg_h5_copy_rest(tg_h5_file *from, tg_h5_file *to, const char *const *renewed);

/* Keeps other processes from revising `path`, until `*descriptor` (unless negative) is closed. `verb`
 * completes "cannot ... PATH". */
tg_status tg_h5_revision_lock(const char *path, const char *verb, int *descriptor);

/* Opens `path` as `old`, and starts the guarded `file` that will replace it, with its owner and permissions.
 * End it whatever the status: that closes both, as tg_h5_close does. */
tg_status tg_h5_revision_begin(tg_h5_file *file, tg_h5_file *old, const char *path, const char *format);
tg_status tg_h5_revision_end(tg_h5_file *file, tg_h5_file *old, tg_status status);
