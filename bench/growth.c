/* bench_growth DATA.h5 [cpu|cuda]: what appending to the store costs, and what it does to sampling.
 * Prints Markdown tables. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/names.h"
#include "base/system.h"
#include "engine/device.h"
#include "store/store.h"

enum { QUERIES = 1 << 15, FANOUT = 10, REPEATS = 25, RETAINED_SHARE = 10 };

typedef struct {
    tg_comm comm;
    tg_backend *backend;
    tg_dataset *dataset;
    tg_dataset_shape shape;
    tg_workspace workspace;
    tg_mirror queries, neighbours;
} bench;

static void must(tg_status status)
{
    if (!status) return;
    fprintf(stderr, "%s\n", tg_message());
    exit((int)status);
}

typedef struct {
    const char *name;
    int64_t appends; /* none: one load */
    bool history, retains;
} filling;

/* Returns the seconds that it took. */
static double fill(bench *b, tg_store *store, filling how)
{
    const tg_event events = b->shape.events, retained = how.retains ? events / RETAINED_SHARE : events;
    const tg_store_settings settings = {"hash", .placement = TG_PLACE_AUTO};
    const int64_t most = how.appends ? tg_min(events, retained + tg_ceil_div(events, how.appends)) : 0;
    const double began = tg_seconds();
    must(tg_store_create(store, b->dataset, &settings, (tg_store_contents){.history = how.history},
                         b->backend, &b->comm));
    must(tg_store_load(store, 0, how.appends ? 0 : events, most));
    for (int64_t i = 1; i <= how.appends; i++) {
        must(tg_store_retain(store, tg_max(0, store->end - retained)));
        must(tg_store_append(store, i * events / how.appends));
    }
    return tg_seconds() - began;
}

static void time_filling(bench *b)
{
    static const filling fillings[] = {{.name = "one load"},
                                       {"100 appends", .appends = 100},
                                       {"1,000 appends", .appends = 1000},
                                       {"100 appends, retaining a tenth", 100, .retains = true},
                                       {"one load, with history", .history = true},
                                       {"100 appends, with history", 100, .history = true},
                                       {"1,000 appends, with history", 1000, .history = true}};
    puts("| The store is filled by | ns an event | Graph and edge features |\n|---|---|---|");
    for (const filling *how = fillings; how < fillings + TG_COUNT(fillings); how++) {
        tg_store store = {0};
        const double seconds = fill(b, &store, *how);
        const size_t *bytes = store.placement.bytes;
        printf("| %s | %.0f | %s |\n", how->name, 1e9 * seconds / (double)b->shape.events,
               tg_bytes_text((double)(bytes[TG_HOLD_GRAPH] + bytes[TG_HOLD_EDGE_FEATURES])).text);
        tg_store_destroy(&store);
    }
}

/* The endpoints of random events, at their times. */
static void draw_queries(bench *b)
{
    tg_sample_query *queries = b->queries.host;
    for (int i = 0; i < QUERIES; i++) {
        const uint64_t subject = tg_mix((uint64_t)i);
        const tg_event event = (tg_event)(subject % (uint64_t)b->shape.events);
        queries[i].subject = subject;
        must(tg_dataset_read_nodes(b->dataset, i % 2 ? TG_SOURCES : TG_DESTINATIONS, event, 1,
                                   &queries[i].row));
        must(tg_dataset_read_times(b->dataset, event, 1, &queries[i].time));
    }
    tg_mirror_upload(b->backend, TG_QUEUE_PLAN, b->queries, 0, QUERIES * sizeof *queries);
}

static double sample(bench *b, const tg_store *store, tg_sampling sampling)
{
    const tg_sample_job job = {store->all.view, b->shape.clock, b->queries.device, b->neighbours.device,
                               QUERIES,         FANOUT,         sampling,          .window = INFINITY};
    const double began = tg_seconds();
    b->backend->sample(b->backend, &job);
    tg_backend_drain(b->backend, &b->comm);
    return tg_seconds() - began;
}

/* The two take turns, and each has its fastest time. */
static void time_sampling(bench *b)
{
    tg_store loaded = {0}, grown = {0};
    fill(b, &loaded, (filling){0});
    fill(b, &grown, (filling){.appends = 100});
    draw_queries(b);
    puts("\n| Sampling | ns a root after one load | After 100 appends | Ratio |\n|---|---|---|---|");
    for (tg_sampling sampling = TG_RECENT; sampling <= TG_UNIFORM; sampling++) {
        double before = INFINITY, after = INFINITY;
        for (int i = 0; i < REPEATS; i++) {
            before = fmin(before, sample(b, &loaded, sampling));
            after = fmin(after, sample(b, &grown, sampling));
        }
        printf("| %s | %.0f | %.0f | %.2f |\n", tg_sampling_names[sampling], 1e9 * before / QUERIES,
               1e9 * after / QUERIES, after / before);
    }
    tg_store_destroy(&loaded);
    tg_store_destroy(&grown);
}

int main(int argc, char **argv)
{
    bench b = {.comm = TG_COMM_ALONE};
    tg_device_settings device = {.device = TG_DEVICE_CPU, .threads = 1};

    if (argc < 2) must(tg_fail(TG_BAD_INPUT, "usage: bench_growth DATA.h5 [cpu|cuda]"));
    if (argc > 2) must(tg_names_find(tg_device_names, argv[2], "device", &device.device));
    must(tg_device_open(&b.backend, &device, &b.comm));
    must(tg_dataset_open(&b.dataset, argv[1], &b.comm));
    b.shape = *tg_dataset_shape_of(b.dataset);
    b.workspace = tg_workspace_for(b.backend);
    b.queries = tg_workspace_mirror(&b.workspace, QUERIES, sizeof(tg_sample_query));
    b.neighbours = tg_workspace_mirror(&b.workspace, QUERIES, FANOUT * sizeof(tg_entry));
    must(tg_workspace_status(&b.workspace, "the queries"));
    time_filling(&b);
    time_sampling(&b);
    tg_workspace_release(&b.workspace);
    tg_dataset_close(b.dataset);
    b.backend->destroy(b.backend);

    return 0;
}
