#include "predict/embeddings.h"

#include "io/hdf5/h5_texts.h"

/* A file's arrays but for the vectors. */
typedef struct {
    const char **names;
    tg_short_text *numbers; /* the names' room, in a data set without any */
    tg_node *nodes;
    tg_stamp *stamps;
    uint8_t *sides;
} columns;

static tg_status list_columns(const tg_answers *e, columns *c, tg_arena *arena)
{
    const tg_requests *requests = &e->requests;
    const int64_t count = requests->count;
    *c = (columns){
        tg_arena_take(arena, count, sizeof *c->names), tg_arena_take(arena, count, sizeof *c->numbers),
        tg_arena_take(arena, count, sizeof *c->nodes), tg_arena_take(arena, count, sizeof *c->stamps),
        tg_arena_take(arena, count, sizeof *c->sides)};
    const tg_status status = tg_arena_status(arena, "writing the embeddings");
    for (int64_t row = 0; !status && row < count; row++) {
        c->names[row] = tg_requests_text(requests, row, 0, &c->numbers[row]);
        c->nodes[row] = requests->rows[row].ends[0];
        c->stamps[row] = tg_clock_stamp(requests->ids->shape.clock, requests->rows[row].time);
        c->sides[row] = (uint8_t)tg_answers_side(e, row);
    }
    return status;
}

static tg_status write_h5(const tg_answers *e, const columns *c, const char *model, const char *checkpoint,
                          const char *path)
{
    const tg_ids *ids = e->requests.ids;
    const int64_t count = e->requests.count;
    tg_h5_file file;
    if (tg_h5_create(&file, path, TG_EMBEDDINGS_FORMAT, NULL)) return tg_h5_close(&file, TG_OK);
    tg_h5_set_text(&file, "/", "model", model);
    tg_h5_set_text(&file, "/", "checkpoint", checkpoint);
    tg_h5_put_texts(&file, "/id", count, c->names);
    tg_h5_put(&file, "/node", H5T_NATIVE_INT64, count, 0, c->nodes);
    tg_h5_put(&file, "/time", ids->shape.clock.integer ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE, count, 0,
              c->stamps);
    if (ids->sides) tg_h5_put(&file, "/side", H5T_NATIVE_UINT8, count, 0, c->sides);
    tg_h5_put(&file, "/vector", H5T_NATIVE_FLOAT, count, e->width, e->values);
    return tg_h5_close(&file, TG_OK);
}

tg_status tg_embeddings_write(const tg_answers *e, const char *model, const char *checkpoint,
                              const char *path)
{
    tg_arena arena = {0};
    columns c;
    tg_status status = list_columns(e, &c, &arena);
    if (!status) status = write_h5(e, &c, model, checkpoint, path);
    tg_arena_release(&arena);
    return status;
}
