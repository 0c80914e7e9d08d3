/* One step may read several *versions* of a node's memory: that of each time slice, or that of each batch in
 * a step that scores several. So memory is looked up by a *memory id*, which is a node with a version.
 * Compiled as C and as CUDA. */
#pragma once

#include "base/types.h"

TG_SCALAR int64_t tg_memory_id(tg_node node, int version)
{
    return node + ((int64_t)version << TG_NODE_BITS);
}

TG_SCALAR tg_node tg_node_in(int64_t id)
{
    return id & (int64_t)TG_NODE_MASK;
}

TG_SCALAR int tg_version_in(int64_t id)
{
    return (int)(id >> TG_NODE_BITS);
}

/* ---- The rows of time slices, which store/sliced_memory.h describes ---- */

enum { TG_EMPTY_ROW = 0 }; /* of the nodes that no earlier slice writes */

typedef struct {
    int32_t slice;      /* the first that reads it */
    bool is_written;    /* by that slice */
    bool follows_write; /* it isn't, but the slice before writes the node */
} tg_row_use;

typedef struct {
    tg_row *first;    /* by node, and one more: where its rows begin. NULL until they are laid out */
    tg_row_use *uses; /* by row */
} tg_sliced_rows;

/* The node's last row that a slice up to this one reads. */
TG_SCALAR tg_row tg_sliced_row(tg_sliced_rows rows, tg_node node, int slice)
{
    if (!rows.first) return TG_EMPTY_ROW;
    tg_row end = rows.first[node];
    for (tg_row count = rows.first[node + 1] - end, half; count; count = half) {
        half = count / 2;
        end += rows.uses[end + half].slice <= slice ? count - half : 0;
    }
    return end > rows.first[node] ? end - 1 : (tg_row)TG_EMPTY_ROW;
}
