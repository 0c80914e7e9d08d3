#include "io/embeddings.h"

#include <strings.h>

#include "io/csv.h"
#include "io/h5_texts.h"

static tg_side side_of(const tg_embeddings *e, int64_t row)
{
    const tg_ids *ids = e->requests->ids;
    const tg_node node = e->requests->rows[row].ends[0];
    const bool known = ids->sides && node != TG_NO_NODE;
    return (known ? ids->sides[node] : e->side == TG_DESTINATION_SIDE) ? TG_DESTINATION_SIDE : TG_SOURCE_SIDE;
}

static tg_status write_csv(const tg_embeddings *e, const char *path)
{
    const tg_requests *requests = e->requests;
    tg_short_text room;
    tg_csv csv;
    const tg_status status = tg_csv_open(&csv, path);
    if (status) return status;
    tg_csv_text(&csv, "id");
    tg_csv_text(&csv, "time");
    if (requests->ids->sides) tg_csv_text(&csv, "side");
    for (int i = 0; i < e->dim; i++) {
        snprintf(room.text, sizeof room.text, "z%d", i);
        tg_csv_text(&csv, room.text);
    }
    tg_csv_end_row(&csv);
    for (int64_t row = 0; row < requests->count; row++) {
        tg_csv_text(&csv, tg_requests_text(requests, row, 0, &room));
        tg_csv_text(&csv, tg_requests_text(requests, row, TG_REQUEST_TIME, &room));
        if (requests->ids->sides) tg_csv_text(&csv, tg_side_names[side_of(e, row)]);
        for (int i = 0; i < e->dim; i++) tg_csv_float(&csv, e->vectors[row * e->dim + i]);
        tg_csv_end_row(&csv);
    }
    return tg_csv_close(&csv);
}

/* A file's arrays but for the vectors. */
typedef struct {
    const char **names;
    tg_short_text *numbers; /* the names' room, in a data set without any */
    tg_node *nodes;
    tg_stamp *stamps;
    uint8_t *sides;
} columns;

static tg_status list_columns(const tg_embeddings *e, columns *c, tg_arena *arena)
{
    const tg_requests *requests = e->requests;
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
        c->sides[row] = (uint8_t)side_of(e, row);
    }
    return status;
}

static tg_status write_h5(const tg_embeddings *e, const columns *c, const char *path)
{
    const tg_ids *ids = e->requests->ids;
    const int64_t count = e->requests->count;
    tg_h5_file file;
    if (tg_h5_create(&file, path, TG_EMBEDDINGS_FORMAT, NULL)) return tg_h5_close(&file, TG_OK);
    tg_h5_set_text(&file, "/", "model", e->model);
    tg_h5_set_text(&file, "/", "checkpoint", e->checkpoint);
    tg_h5_put_texts(&file, "/id", count, c->names);
    tg_h5_put(&file, "/node", H5T_NATIVE_INT64, count, 0, c->nodes);
    tg_h5_put(&file, "/time", ids->shape.clock.integer ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE, count, 0,
              c->stamps);
    if (ids->sides) tg_h5_put(&file, "/side", H5T_NATIVE_UINT8, count, 0, c->sides);
    tg_h5_put(&file, "/vector", H5T_NATIVE_FLOAT, count, e->dim, e->vectors);
    return tg_h5_close(&file, TG_OK);
}

bool tg_embeddings_go_as_csv(const char *path)
{
    const char *dot = strrchr(path, '.');
    return tg_csv_is_standard(path) || (dot && !strcasecmp(dot, ".csv"));
}

tg_status tg_embeddings_write(const tg_embeddings *e, const char *path)
{
    if (tg_embeddings_go_as_csv(path)) return write_csv(e, path);
    tg_arena arena = {0};
    columns c;
    tg_status status = list_columns(e, &c, &arena);
    if (!status) status = tg_temp_file_remove_on_signal(path);
    if (!status) status = write_h5(e, &c, path);
    tg_arena_release(&arena);
    return status;
}
