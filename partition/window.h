/* One pass over a data set's events, a window at a time, on this rank alone.
 *
 *     tg_window window = tg_window_open(dataset, false);
 *     while (tg_window_advance(&window)) ...
 *     return tg_window_close(&window); */
#pragma once

#include "base/arena.h"
#include "base/progress.h"
#include "io/hdf5/dataset.h"

/* Part of Fennel's definition: another size gives other tables for longer streams. */
enum { TG_WINDOW_EVENTS = 1 << 21 };

typedef struct {
    tg_event first;
    tg_row count;
    tg_node *ends[2]; /* by role: TG_SOURCES, TG_DESTINATIONS */
    tg_time *times;   /* NULL unless asked for */
    tg_dataset *dataset;
    tg_progress progress;
    tg_arena arena;
    tg_status status;
} tg_window;

tg_window tg_window_open(tg_dataset *dataset, bool with_times);

/* Reads the next window. False at the end of the stream, or after a failure. */
bool tg_window_advance(tg_window *window);

/* Frees the window, and returns its first failure. */
tg_status tg_window_close(tg_window *window);

/* How many nodes list event `i` of the window: two, or one for a self-loop. */
static inline int tg_window_roles(const tg_window *window, tg_row i)
{
    return window->ends[TG_SOURCES][i] == window->ends[TG_DESTINATIONS][i] ? 1 : 2;
}
