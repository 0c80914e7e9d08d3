#include "io/hdf5/candidates.h"

#include <stdlib.h>

#include "io/hdf5/h5.h"

static const char group[] = "/events/candidates";

struct tg_candidate_file {
    tg_h5_file file;
    tg_h5_array offsets, nodes;
    tg_node node_count;
};

static bool is_list(const tg_h5_array *array)
{
    return array->rank == 1 && array->kind == H5T_INTEGER;
}

tg_status tg_candidates_open(tg_candidate_file **opened, const char *path, const tg_dataset_shape *shape)
{
    tg_candidate_file *c = *opened = calloc(1, sizeof *c);
    if (!c) return tg_fail(TG_FAILED, "out of memory");
    const tg_status status = tg_h5_open(&c->file, path, NULL);
    if (status || !tg_h5_has(&c->file, group)) {
        tg_candidates_close(c);
        *opened = NULL;
        return status;
    }
    c->offsets = tg_h5_array_open(&c->file, "/events/candidates/offset");
    c->nodes = tg_h5_array_open(&c->file, "/events/candidates/node");
    c->node_count = shape->nodes;
    tg_h5_keep_open(&c->file);
    if (c->file.status || (is_list(&c->offsets) && is_list(&c->nodes) && c->offsets.rows > shape->events))
        return c->file.status;
    return tg_fail(TG_BAD_INPUT,
                   "%s: %s needs two lists of integers: node, and offset with one more than the %s events",
                   path, group, tg_count_text(shape->events).text);
}

void tg_candidates_close(tg_candidate_file *file)
{
    if (file) tg_h5_close(&file->file, TG_OK);
    free(file);
}

static tg_status read_integers(const tg_h5_array *array, int64_t first, int64_t count, int64_t *values)
{
    tg_h5_lock();
    const tg_status status = tg_h5_read(array, first, count, H5T_NATIVE_INT64, values);
    tg_h5_unlock();
    return status;
}

tg_status tg_candidates_find(tg_candidate_file *file, tg_event event, tg_candidate_list *list)
{
    int64_t ends[2] = {0};
    const tg_status status = read_integers(&file->offsets, event, 2, ends);
    if (status) return status;
    if (ends[0] < 0 || ends[1] < ends[0] || ends[1] > file->nodes.rows)
        return tg_fail(TG_BAD_INPUT,
                       "%s: the candidates of event %lld run from %lld to %lld, and there are %lld in all",
                       file->file.path.text, (long long)event, (long long)ends[0], (long long)ends[1],
                       (long long)file->nodes.rows);
    *list = (tg_candidate_list){ends[0], ends[1] - ends[0]};
    return TG_OK;
}

tg_status tg_candidates_read(tg_candidate_file *file, int64_t first, int64_t count, tg_node *nodes)
{
    const tg_status status = count ? read_integers(&file->nodes, first, count, nodes) : TG_OK;
    for (int64_t i = 0; !status && i < count; i++)
        if (nodes[i] < 0 || nodes[i] >= file->node_count)
            return tg_fail(TG_BAD_INPUT, "%s: the candidate %lld is not one of the %s nodes",
                           file->file.path.text, (long long)nodes[i], tg_count_text(file->node_count).text);
    return status;
}
