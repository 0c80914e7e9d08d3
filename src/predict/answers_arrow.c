/* Answers as an Arrow stream. A consumer may move a child out of its parent, so each owns one block of
 * memory. */
#include "predict/answers.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    struct ArrowArray batch; /* until it is handed out */
    int count;
    tg_answer_column columns[];
} exported;

static bool is_integer(tg_answer_kind kind)
{
    return kind <= TG_ANSWER_RANK;
}

/* ---- The schema ---- */

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    free(schema->private_data);
    schema->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    const exported *e = stream->private_data;
    struct ArrowSchema *fields = calloc((size_t)e->count + 1, sizeof *fields + sizeof(void *));
    if (!fields) return ENOMEM;
    *out = (struct ArrowSchema){"+s", "", .children = (struct ArrowSchema **)(fields + e->count),
                                .release = release_schema, .private_data = fields};
    for (const tg_answer_column *column = e->columns; column < e->columns + e->count; column++) {
        char *name = strdup(column->name);
        if (!name) {
            release_schema(out);
            return ENOMEM;
        }
        *fields = (struct ArrowSchema){is_integer(column->kind)          ? "l"
                                       : column->kind == TG_ANSWER_VALUE ? "f"
                                                                         : "U",
                                       name, .release = release_schema, .private_data = name};
        out->children[out->n_children++] = fields++;
    }
    return 0;
}

/* ---- The batch ---- */

/* An array's buffers, and then its values. */
typedef struct {
    const void *buffers[4];
    int64_t words[];
} block;

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
    free(array->private_data);
    array->release = NULL;
}

static void *create_array(struct ArrowArray *array, int64_t rows, int buffers, size_t bytes)
{
    block *b = calloc(1, sizeof *b + bytes);
    if (!b) return NULL;
    *array = (struct ArrowArray){rows, .n_buffers = buffers, .buffers = b->buffers, .release = release_array,
                                 .private_data = b};
    b->buffers[1] = b->words;
    return b->words;
}

static bool export_texts(struct ArrowArray *array, const tg_answers *a, const tg_answer_column *column)
{
    tg_short_text room;
    size_t bytes = ((size_t)a->rows + 1) * sizeof(int64_t);
    for (int64_t row = 0; row < a->rows; row++) bytes += strlen(tg_answers_text(a, row, column, &room));
    int64_t *offsets = create_array(array, a->rows, 3, bytes + 1);
    if (!offsets) return false;
    char *texts = (char *)(offsets + a->rows + 1);
    array->buffers[2] = texts;
    for (int64_t row = 0; row < a->rows; row++)
        offsets[row + 1] = stpcpy(texts + offsets[row], tg_answers_text(a, row, column, &room)) - texts;
    return true;
}

static bool export_column(struct ArrowArray *array, const tg_answers *a, const tg_answer_column *column)
{
    const bool integers = is_integer(column->kind);
    if (!integers && column->kind != TG_ANSWER_VALUE) return export_texts(array, a, column);
    void *values =
        create_array(array, a->rows, 2, (size_t)a->rows * (integers ? sizeof(int64_t) : sizeof(float)));
    for (int64_t row = 0; values && row < a->rows; row++) {
        if (integers)
            ((int64_t *)values)[row] = tg_answers_integer(a, row, column->kind);
        else
            ((float *)values)[row] = a->values[row * a->width + column->value];
    }
    return values;
}

static bool export_batch(struct ArrowArray *batch, const tg_answers *a)
{
    struct ArrowArray *children =
        create_array(batch, a->rows, 1, (size_t)a->column_count * (sizeof *children + sizeof(void *)));
    if (!children) return false;
    batch->children = (struct ArrowArray **)(children + a->column_count);
    for (int i = 0; i < a->column_count; i++) {
        if (!export_column(&children[i], a, &a->columns[i])) return false;
        batch->children[batch->n_children++] = &children[i];
    }
    return true;
}

/* ---- The stream ---- */

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    exported *e = stream->private_data;
    *out = e->batch;
    e->batch.release = NULL;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "out of memory";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    exported *e = stream->private_data;
    if (e->batch.release) e->batch.release(&e->batch);
    free(e);
    stream->release = NULL;
}

tg_status tg_answers_export(const tg_answers *a, struct ArrowArrayStream *stream)
{
    exported *e = calloc(1, sizeof *e + (size_t)a->column_count * sizeof *e->columns);
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, e ? release_stream : NULL, e};
    if (e && export_batch(&e->batch, a)) {
        for (; e->count < a->column_count; e->count++) e->columns[e->count] = a->columns[e->count];
        return TG_OK;
    }
    if (e) release_stream(stream);
    return tg_fail(TG_FAILED, "not enough memory for a copy of the answers");
}
