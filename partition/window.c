#include "partition/window.h"

tg_window tg_window_open(tg_dataset *dataset, bool with_times)
{
    const int64_t capacity = tg_min(TG_WINDOW_EVENTS, tg_dataset_shape_of(dataset)->events);
    tg_window window = {
        .dataset = dataset,
        .progress = tg_progress_begin("partitioning", tg_dataset_shape_of(dataset)->events, "events")};
    window.ends[TG_SOURCES] = tg_arena_take(&window.arena, capacity, sizeof(tg_node));
    window.ends[TG_DESTINATIONS] = tg_arena_take(&window.arena, capacity, sizeof(tg_node));
    if (with_times) window.times = tg_arena_take(&window.arena, capacity, sizeof(tg_time));
    window.status = tg_arena_status(&window.arena, "reading events");
    return window;
}

static tg_status read_column(const tg_window *window, tg_node_column role)
{
    return tg_dataset_read_nodes(window->dataset, role, window->first, window->count, window->ends[role]);
}

bool tg_window_advance(tg_window *window)
{
    const tg_event events = tg_dataset_shape_of(window->dataset)->events;
    window->first += window->count;
    tg_progress_show(&window->progress, (double)window->first);
    window->count = (tg_row)tg_min(TG_WINDOW_EVENTS, events - window->first);
    if (window->status || !window->count) return false;
    tg_status status = read_column(window, TG_SOURCES);
    if (!status) status = read_column(window, TG_DESTINATIONS);
    if (!status && window->times)
        status = tg_dataset_read_times(window->dataset, window->first, window->count, window->times);
    window->status = status;
    return !status;
}

tg_status tg_window_close(tg_window *window)
{
    tg_progress_end();
    tg_arena_release(&window->arena);
    return window->status;
}
