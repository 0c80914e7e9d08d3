/* Checkpoint files. docs/runs.md gives their layout, which doesn't depend on the ranks that wrote them. */
#pragma once

#include "comm/comm.h"
#include "io/provenance.h"

#define TG_CHECKPOINT_FORMAT "tgpipe checkpoint"

typedef struct {
    int64_t epoch, steps;
    tg_event position; /* the memory has seen the events before this one */
    tg_data_identity data;
    const json_t *settings;
} tg_checkpoint_header;

/* No `columns` for a vector. */
typedef struct {
    int64_t rows, columns;
} tg_saved_shape;

/* Consecutive nodes' memory. */
typedef struct {
    float *state, *mail;
    tg_stamp *time;
} tg_saved_memory;

typedef struct tg_checkpoint tg_checkpoint;

/* With `comm`, everything here is collective but for reading and writing memory, and these three agree on
 * their status. Close `*checkpoint` whatever that is: a new file then takes the place of `path` unless
 * something failed. */
tg_status tg_checkpoint_create(tg_checkpoint **checkpoint, const char *path,
                               const tg_checkpoint_header *header, const tg_comm *comm);
tg_status tg_checkpoint_open(tg_checkpoint **checkpoint, const char *path, const tg_comm *comm);
tg_status tg_checkpoint_close(tg_checkpoint *checkpoint, tg_status status);

/* Rank 0's values become GROUP/NAME. A failure shows at the close. */
void tg_checkpoint_write_weight(tg_checkpoint *checkpoint, const char *group, const char *name,
                                tg_saved_shape shape, const float *values);

/* Reads /model/NAME, of any file that has one. Refuses another shape, and values that aren't finite. */
tg_status tg_checkpoint_read_weight(tg_checkpoint *checkpoint, const char *name, tg_saved_shape shape,
                                    float *values);

/* Refuses a file whose /model has a weight that isn't among `names` (NULL-terminated). */
tg_status tg_checkpoint_has_only(tg_checkpoint *checkpoint, const char *const *names);

/* Creates the memory's arrays in a new file, or checks them in an old one. */
tg_status tg_checkpoint_open_memory(tg_checkpoint *checkpoint, tg_node nodes, int state_width, int mail_width,
                                    bool integer_time);
tg_status tg_checkpoint_write_memory(tg_checkpoint *checkpoint, tg_node first, int64_t count,
                                     const tg_saved_memory *memory);
tg_status tg_checkpoint_read_memory(tg_checkpoint *checkpoint, tg_node first, int64_t count,
                                    const tg_saved_memory *memory);
