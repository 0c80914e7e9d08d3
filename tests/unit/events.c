#include "events.h"

#include <unistd.h>

#include "base/files.h"
#include "io/hdf5/dataset_writer.h"
#include "unit.h"

tg_node source_of(tg_event e)
{
    return unit_below(1, e, NODES - 1);
}

tg_node destination_of(tg_event e)
{
    return e % 11 == 10 ? source_of(e) : e % 3 ? unit_below(2, e, NODES - 1) : 5;
}

tg_time time_of(tg_event e)
{
    return (tg_time)(e / 4);
}

float item_of(int64_t id, int64_t column)
{
    return (float)id + 0.25F * (float)column;
}

static tg_status write_file(const char *path, tg_event events)
{
    const tg_dataset_shape shape = {events, NODES, .edge_dim = WIDTH, .node_dim = WIDTH,
                                    .clock.integer = true};
    tg_arena arena = {0};
    const tg_event_columns columns = {.sources = unit_take(&arena, events, sizeof(tg_node)),
                                      .destinations = unit_take(&arena, events, sizeof(tg_node)),
                                      .stamps = unit_take(&arena, events, sizeof(tg_stamp)),
                                      .features = unit_take(&arena, events + NODES, WIDTH * sizeof(float))};
    for (tg_event e = 0; e < events; e++) {
        columns.sources[e] = source_of(e);
        columns.destinations[e] = destination_of(e);
        columns.stamps[e].integer = 1700000000000000001 + (int64_t)time_of(e);
    }
    for (int64_t i = 0; i < (events + NODES) * WIDTH; i++)
        columns.features[i] = item_of(i / WIDTH, i % WIDTH);
    tg_dataset_writer *writer = NULL;
    tg_status status = tg_dataset_create(&writer, path, &shape);
    if (!status) status = tg_dataset_write_events(writer, 0, events, &columns);
    if (!status) status = tg_dataset_write_node_features(writer, 0, NODES, columns.features + events * WIDTH);
    tg_arena_release(&arena);
    return tg_dataset_finish(writer, status);
}

tg_dataset *open_events(tg_event events, const tg_comm *comm)
{
    tg_path path;
    tg_dataset *dataset = NULL;
    assert_ok(tg_path_format(&path, "events-%ld.h5", (long)getpid()));
    tg_comm_broadcast(comm, &path, sizeof path, 0);
    assert_ok(tg_comm_agree(comm, comm->rank ? TG_OK : write_file(path.text, events)));
    assert_ok(tg_dataset_open(&dataset, path.text, comm));
    if (!comm->rank) unlink(path.text);
    return dataset;
}
