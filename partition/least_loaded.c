/* A node goes, at its first event, to the part that the stream has loaded least so far. Ties go to the part
 * with the fewest nodes, so round robin is the case of no load at all. */
#include "partition/placers.h"

#include "partition/window.h"

/* What a part lists so far. */
typedef struct {
    double events, time_sum;
} tally;

static double load_of(tally listed, tg_partition_method method)
{
    if (method == TG_PARTITION_EDGE_COUNT) return listed.events;
    if (method == TG_PARTITION_TIMESTAMP_SUM) return listed.time_sum;
    if (method == TG_PARTITION_TIMESTAMP_AVERAGE && listed.events > 0) return listed.time_sum / listed.events;
    return 0;
}

static int least_loaded(const tg_placing *placing, const tally *tallies)
{
    int best = 0;
    double least = load_of(tallies[0], placing->method);
    for (int part = 1; part < placing->parts; part++) {
        const double load = load_of(tallies[part], placing->method);
        if (load > least || (load == least && placing->sizes[part] >= placing->sizes[best])) continue;
        best = part;
        least = load;
    }
    return best;
}

static void place_window(tg_placing *placing, const tg_window *window, tally *tallies)
{
    const tg_clock clock = tg_dataset_shape_of(placing->dataset)->clock;
    for (tg_row i = 0; i < window->count; i++) {
        const double time = window->times ? tg_clock_gap(clock, window->times[i], 0) : 0;
        for (int role = 0; role < tg_window_roles(window, i); role++) {
            const tg_node node = window->ends[role][i];
            if (placing->owners[node] == TG_UNPLACED) tg_place(placing, node, least_loaded(placing, tallies));
            tally *listed = &tallies[placing->owners[node]];
            listed->events++;
            listed->time_sum += time;
        }
    }
}

tg_status tg_place_least_loaded(tg_placing *placing)
{
    tally *tallies = tg_arena_take(&placing->scratch, placing->parts, sizeof *tallies);
    const tg_status status = tg_arena_status(&placing->scratch, "partitioning");
    if (status) return status;
    const bool timed =
        placing->method == TG_PARTITION_TIMESTAMP_SUM || placing->method == TG_PARTITION_TIMESTAMP_AVERAGE;
    tg_window window = tg_window_open(placing->dataset, timed);
    while (tg_window_advance(&window)) place_window(placing, &window, tallies);
    return tg_window_close(&window);
}
