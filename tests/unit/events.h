/* A seeded data set whose events can be computed from their numbers. Node 5 is a hub, the last node has no
 * events, every eleventh event is a self-loop, and four events share each time. */
#pragma once

#include "io/hdf5/dataset.h"

enum { NODES = 53, WIDTH = 3 };

tg_node source_of(tg_event e);
tg_node destination_of(tg_event e);
tg_time time_of(tg_event e);

/* A feature of an event or of a node. It tells the row's number, so a row in the wrong place shows. */
float item_of(int64_t id, int64_t column);

/* Collective. Opens a file with the first `events` of them, which is gone once it is closed. */
tg_dataset *open_events(tg_event events, const tg_comm *comm);
