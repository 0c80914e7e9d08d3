/* The readers of text, through `import` and `append`. An input is two bytes that choose flags, and then up to
 * four files with a form feed between them: events, events to append, node features, and labels. Either
 * command must refuse its input as bad and change nothing, or leave a data set that `inspect` accepts. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/hdf5/dataset_summary.h"
#include "io/text/import.h"
#include "tests/fuzz/scratch.h"

enum { EVENTS, MORE_EVENTS, NODES, LABELS, FILES };
static const char output[] = "data.h5";

static tg_import_settings choose_flags(unsigned first, unsigned second)
{
    static const char *const columns[] = {NULL,
                                          "src=1,dst=2,time=3,tags=4",
                                          "src,dst,time,feature:*",
                                          "src,dst,time",
                                          "time,src,dst,category,feature",
                                          "src,dst,time,label,split",
                                          "src=a,dst=b,time=c,category=d",
                                          NULL};
    return (tg_import_settings){.columns = columns[first % 8],
                                .time_format = first % 8 == 7 ? "%d/%m/%y %H:%M:%S.%f %Z" : NULL,
                                .quotes = second & 128 ? TG_QUOTES_BACKSLASH : (int)(first / 8 % 3),
                                .missing = (int)(first / 24 % 3),
                                .late = (int)(first / 72 % 3),
                                .bipartite = second & 1,
                                .no_comments = second & 2,
                                .skip_bad_rows = second & 4,
                                .normalize = second & 8,
                                .decimal = second & 16 ? TG_DECIMAL_COMMA : TG_DECIMAL_AUTO,
                                .node_columns = {second & 32 ? "id,category,feature" : NULL}};
}

/* A file that is empty or missing is NULL. */
static void write_files(const uint8_t *data, const uint8_t *end, const char *paths[FILES])
{
    static const char *const names[] = {"events", "more", "nodes", "labels"};
    for (int i = 0; i < FILES && data < end; i++) {
        const uint8_t *stop = memchr(data, '\f', (size_t)(end - data));
        if (!stop) stop = end;
        if (stop > data) paths[i] = scratch_file(names[i], data, (size_t)(stop - data));
        data = stop + (stop < end);
    }
}

static void check_output(const tg_dataset_shape *shape)
{
    tg_dataset_summary summary;
    if (tg_dataset_summarize(output, &summary) || summary.shape.events != shape->events ||
        summary.shape.nodes != shape->nodes || summary.degrees.isolated || *summary.fault)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *paths[FILES] = {0};
    if (size > 2) write_files(data + 2, data + size, paths);
    if (!paths[EVENTS]) return 0;
    tg_import_settings settings = choose_flags(data[0], data[1]);
    settings.input = paths[EVENTS];
    settings.node_features[TG_OF_NODES] = paths[NODES];
    settings.labels = paths[LABELS];
    if (data[1] & 64) settings.test = paths[MORE_EVENTS];
    unlink(output);
    tg_dataset_shape before, after;
    tg_status status = tg_import(&settings, output, &before);
    if (status == TG_FAILED || (status && !access(output, F_OK))) abort();
    if (status) return 0;
    check_output(&before);
    if (!paths[MORE_EVENTS] || settings.test) return 0;

    settings = (tg_import_settings){.input = paths[MORE_EVENTS],
                                    .late = settings.late,
                                    .labels = paths[LABELS],
                                    .node_features = {paths[NODES]}};
    status = tg_append(&settings, output, &before, &after);
    if (status == TG_FAILED) abort();
    check_output(status ? &before : &after);
    return 0;
}
