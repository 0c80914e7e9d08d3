/* The node memory of time slices, and how it is handed on between epochs.
 *
 * A slice writes the same nodes in every epoch, and has a row for each of those. For any other node it reads
 * what the latest slice before it left in the previous epoch, from a read-only row that it shares with its
 * neighbours. So a node's rows are a short list in the order of time, and their number follows the writes.
 *
 * The rows of a group's slices are divided among its ranks as the partition divides the nodes. What earlier
 * groups wrote is copied to it before each epoch. All is collective, with an agreed status, unless it says
 * otherwise. */
#pragma once

#include "data/time_slices.h"
#include "store/memory_view.h"
#include "store/placement.h"
#include "store/row_copy.h"

/* Zeroed, it is that of a run without time slices or without memory. */
typedef struct tg_sliced_memory {
    const tg_time_slices *slices;
    const tg_partition *partition;
    const tg_comm *comm;
    tg_backend *backend;

    tg_table table; /* its first row stays empty, for nodes that no earlier slice writes */
    tg_place place;
    bool may_move;                    /* from a GPU that has little room to the host */
    tg_sliced_rows rows, device_rows; /* the second for plans that are made on a device */

    tg_row_copies inherited, shifted, merged; /* from earlier groups; within this one; and to the owners */
    tg_row_copier copier;

    tg_distinct written; /* of nodes with slices, until the rows are laid out */
    tg_row written_room;
    tg_arena finding, host, device;
} tg_sliced_memory;

/* Not collective. Has no rows yet. The arguments are borrowed, and `memory` must stay where it is. */
void tg_sliced_memory_create(tg_sliced_memory *memory, const tg_time_slices *slices,
                             const tg_partition *partition, int width, tg_placement_choice placement,
                             tg_backend *backend, const tg_comm *comm);
void tg_sliced_memory_destroy(tg_sliced_memory *memory);

/* Not collective. Notes that an epoch writes an id that this rank holds. A failure shows in the next call. */
void tg_sliced_memory_expect(tg_sliced_memory *memory, int64_t id);

/* Once it has been told of all writes: makes the rows, which are empty. */
tg_status tg_sliced_memory_lay_out(tg_sliced_memory *memory);

/* Gives each slice the rows that it starts the next epoch with. */
void tg_sliced_memory_hand_on(tg_sliced_memory *memory);

/* Puts each written node's latest row into its owner's table. */
void tg_sliced_memory_merge(tg_sliced_memory *memory, const tg_table *owners);

/* Not collective. The bytes that those two have sent since the last call. */
int64_t tg_sliced_memory_take_bytes(tg_sliced_memory *memory);

static inline tg_memory_view tg_sliced_memory_view(const tg_sliced_memory *memory)
{
    return (tg_memory_view){&memory->table, memory->partition, memory, memory->slices->group_ranks == 1};
}
