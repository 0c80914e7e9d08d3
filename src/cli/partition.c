/* tgpipe partition */
#include "cli/command.h"

#include <jansson.h>

#include "api/paths.h"
#include "base/arena.h"
#include "cli/signals.h"
#include "io/hdf5/partition_table.h"
#include "partition/method.h"
#include "partition/quality.h"

typedef struct {
    const char *data, *output;
    int64_t parts;
    int method;
    bool json, force;
} settings;

static const tg_option options[] = {
    {NULL, "DATA.h5", TG_OPTION_TEXT, offsetof(settings, data), .help = "a data set"},
    {"parts", "P", TG_OPTION_INTEGER, offsetof(settings, parts), .help = "the ranks that will train on it",
     .least = 1, .most = 1e6, .required = true},
    {"method", "METHOD", TG_OPTION_CHOICE, offsetof(settings, method), .help = "how nodes get their owners",
     .choices = tg_partition_method_names, .required = true},
    {"output", "PARTS.h5", TG_OPTION_TEXT, offsetof(settings, output), .help = "the table to write",
     .letter = 'o', .required = true},
    {"json", NULL, TG_OPTION_SWITCH, offsetof(settings, json), .help = "print one JSON object"},
    {"force", NULL, TG_OPTION_SWITCH, offsetof(settings, force), .help = "replace the output if it exists"},
};

static tg_status check_output(const settings *s)
{
    if (tg_same_file(s->data, s->output))
        return tg_fail(TG_BAD_INPUT, "the output %s is the data set itself", s->output);
    return tg_output_check(s->output, s->force);
}

static tg_status print_json(const char *method, const tg_partition_scope *scope,
                            const tg_partition_quality *quality)
{
    json_t *object =
        json_pack("{ss si sI sI sI sf sf sf}", "method", method, "parts", scope->parts, "events",
                  (json_int_t)scope->events, "nodes", (json_int_t)scope->nodes, "cut_events",
                  (json_int_t)quality->cut, "edge_cut", (double)quality->cut / (double)scope->events,
                  "largest_edge_share", quality->edge_share, "largest_node_share", quality->node_share);
    if (!object) return tg_fail(TG_FAILED, "out of memory");
    if (!json_dumpf(object, stdout, JSON_INDENT(2))) putchar('\n'); /* main checks the stream */
    json_decref(object);
    return TG_OK;
}

static tg_status print_text(const char *method, const tg_partition_scope *scope,
                            const tg_partition_quality *quality)
{
    printf("method         %s\n", method);
    printf("parts          %s (an even share is %.1f%%)\n", tg_count_text(scope->parts).text,
           100.0 / scope->parts);
    printf("edge cut       %.1f%% (%s of %s events)\n", 100 * (double)quality->cut / (double)scope->events,
           tg_count_text(quality->cut).text, tg_count_text(scope->events).text);
    printf("largest share  %.1f%% of edges, %.1f%% of nodes\n", 100 * quality->edge_share,
           100 * quality->node_share);
    return TG_OK;
}

static tg_status partition(const settings *s, tg_dataset *dataset, tg_arena *arena)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    const char *method = tg_partition_method_names[s->method];
    const int parts = (int)s->parts;
    int32_t *owners = tg_arena_take(arena, shape->nodes, sizeof *owners);
    tg_partition_quality quality;
    tg_status status = tg_arena_status(arena, "the partition table");
    if (!status) status = tg_partition_compute(owners, (tg_partition_method)s->method, parts, dataset);
    if (!status) status = tg_partition_measure(&quality, owners, parts, dataset);
    if (status) return status;

    const tg_partition_scope scope = {parts, shape->events, shape->nodes, quality.fingerprint};
    status = tg_partition_table_write(s->output, &scope, method, owners);
    if (status) return status;
    tg_warn_of_ending(s->output, "HDF5");
    return (s->json ? print_json : print_text)(method, &scope, &quality);
}

static tg_status run(const void *given, tg_comm *comm)
{
    (void)comm;
    const settings *s = given;
    tg_dataset *dataset = NULL;
    tg_arena arena = {0};
    tg_status status = check_output(s);
    if (!status) status = tg_dataset_open(&dataset, s->data, NULL);
    if (!status) status = partition(s, dataset, &arena);
    tg_arena_release(&arena);
    tg_dataset_close(dataset);
    return status;
}

const tg_command tg_partition_command = {.name = "partition",
                                         .summary = "Give each node an owner, and store the table",
                                         .options = options,
                                         .option_count = TG_COUNT(options),
                                         .settings_size = sizeof(settings),
                                         .run = run};
