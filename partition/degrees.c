#include "partition/degrees.h"

#include "partition/window.h"

tg_status tg_degree_table_count(tg_degree_table *degrees, tg_dataset *dataset, tg_arena *arena)
{
    const tg_node nodes = tg_dataset_shape_of(dataset)->nodes;
    *degrees = (tg_degree_table){.of = tg_arena_take(arena, nodes, sizeof *degrees->of)};
    const tg_status status = tg_arena_status(arena, "the nodes' degrees");
    if (status) return status;

    tg_window window = tg_window_open(dataset, false);
    while (tg_window_advance(&window))
        for (tg_row i = 0; i < window.count; i++)
            for (int role = 0; role < tg_window_roles(&window, i); role++)
                degrees->of[window.ends[role][i]]++;
    for (tg_node node = 0; node < nodes; node++) {
        degrees->total += degrees->of[node];
        degrees->active += degrees->of[node] > 0;
    }
    return tg_window_close(&window);
}
