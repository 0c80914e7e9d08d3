#include "cpu/kernels/tiles.h"

/* A tile's sums, a row of the panel and one item of x fill the registers. */
enum { TILE_ROWS = TG_WIDE / 2, PANEL_VECTORS = 3 };

typedef float wide __attribute__((vector_size(TG_WIDE * sizeof(float)), aligned(sizeof(float)), may_alias));

/* The last vector of the last panel ends with the outputs, and so may overlap the one before: none is
 * partial. */
typedef struct {
    int vectors, first, last; /* the outputs at which the first and the last vector begin */
    int inputs;
    wide *data;
} panel;

int TG_KERNEL(panel_count)(int outputs)
{
    return (int)tg_ceil_div(outputs, (int64_t)PANEL_VECTORS * TG_WIDE);
}

/* One vector alone has too few sums to keep the processor busy, so the last two panels may have two each. */
static panel panel_at(wide *data, int outputs, int inputs, int number)
{
    const int vectors = (int)tg_ceil_div(outputs, TG_WIDE);
    int first = number * PANEL_VECTORS, end = (int)tg_min(first + PANEL_VECTORS, vectors);
    if (end + 1 == vectors) end--;
    if (first + 1 == vectors && first) first--;
    return (panel){end - first, first * TG_WIDE, (int)tg_min((int64_t)end * TG_WIDE, outputs) - TG_WIDE,
                   inputs, data};
}

static panel panel_of(tg_packed packed, int number)
{
    panel p = panel_at((wide *)packed.data, packed.outputs, packed.inputs, number);
    p.data += (int64_t)p.first / TG_WIDE * p.inputs;
    return p;
}

static inline int output_of(panel p, int vector, int vectors)
{
    return vector + 1 < vectors ? p.first + vector * TG_WIDE : p.last;
}

static inline void pack(panel p, tg_tensor weight, bool transposed)
{
    for (int v = 0; v < p.vectors; v++) {
        const int output = output_of(p, v, p.vectors);
        for (int64_t k = 0; k < p.inputs; k++) {
            wide items = {0};
            if (transposed)
                items = *(const wide *)(tg_at(weight, k) + output);
            else
                for (int i = 0; i < TG_WIDE; i++) items[i] = tg_at(weight, output + i)[k];
            p.data[k * p.vectors + v] = items;
        }
    }
}

void TG_KERNEL(pack_panel)(tg_packed packed, int number, tg_tensor weight, bool transposed)
{
    pack(panel_of(packed, number), weight, transposed);
}

/* The factor that is not packed, and is read where it lies. */
typedef struct {
    const float *data;
    int64_t per_row, per_term; /* how far on the item is for the result's next row, and for the next term */
} factor;

/* The loops have constant bounds, so that both GCC and Clang keep every sum in a register. */
TG_INLINE void add_term(wide sums[TILE_ROWS][PANEL_VECTORS], const float *const x[TILE_ROWS], int64_t item,
                        const wide *weights, int vectors)
{
    for (int i = 0; i < TILE_ROWS; i++)
        for (int v = 0; v < PANEL_VECTORS; v++)
            if (v < vectors) sums[i][v] += x[i][item] * weights[v];
}

/* Past the end of y, a tile repeats the last row. */
TG_INLINE void tile(const tg_tensor *y, factor x, panel p, const tg_tensor *start, tg_row first, int vectors)
{
    const float *from[TILE_ROWS];
    float *to[TILE_ROWS];
    for (int i = 0; i < TILE_ROWS; i++) {
        from[i] = x.data + tg_min(first + i, y->rows - 1) * x.per_row;
        to[i] = tg_at(*y, tg_min(first + i, y->rows - 1));
        for (int v = 0; v < vectors; v += 2)
            __builtin_prefetch(to[i] + output_of(p, v, vectors) + TG_WIDE - 1, 1);
    }
    wide sums[TILE_ROWS][PANEL_VECTORS] = {0};
    int64_t k = 0;
    for (; k + 4 <= p.inputs; k += 4) {
        add_term(sums, from, k * x.per_term, p.data + k * vectors, vectors);
        add_term(sums, from, (k + 1) * x.per_term, p.data + (k + 1) * vectors, vectors);
        add_term(sums, from, (k + 2) * x.per_term, p.data + (k + 2) * vectors, vectors);
        add_term(sums, from, (k + 3) * x.per_term, p.data + (k + 3) * vectors, vectors);
    }
    for (; k < p.inputs; k++) add_term(sums, from, k * x.per_term, p.data + k * vectors, vectors);
    for (int i = 0; start->data && i < TILE_ROWS; i++)
        for (int v = 0; v < vectors; v++)
            sums[i][v] +=
                *(const wide *)(tg_at(*start, tg_min(first + i, y->rows - 1)) + output_of(p, v, vectors));
    for (int i = 0; i < TILE_ROWS; i++)
        for (int v = 0; v < vectors; v++) *(wide *)(to[i] + output_of(p, v, vectors)) = sums[i][v];
}

TG_INLINE void any_tile(const tg_tensor *y, factor x, panel p, const tg_tensor *start, tg_row first)
{
    switch (p.vectors) {
    case 1: tile(y, x, p, start, first, 1); break;
    case 2: tile(y, x, p, start, first, 2); break;
    default: tile(y, x, p, start, first, PANEL_VECTORS);
    }
}

/* Rows that are asked for a few lines at each tile, so that they have come when the tiles are done. */
typedef struct {
    const float *data;
    int64_t wanted, pace, due, asked;
} trickle;

static inline trickle trickle_of(tg_tensor rows, tg_tensor y)
{
    const int64_t wanted = (int64_t)rows.rows * rows.stride;
    const int64_t tiles = TG_KERNEL(panel_count)(y.columns) * tg_ceil_div(y.rows, TILE_ROWS);
    return (trickle){rows.data, wanted, tg_ceil_div(wanted, tiles), 0, 0};
}

TG_INLINE void ask(trickle *t)
{
    for (t->due = tg_min(t->due + t->pace, t->wanted); t->asked < t->due; t->asked += TG_LINE_FLOATS)
        __builtin_prefetch(t->data + t->asked, 0, 2);
}

void TG_KERNEL(tiles)(tg_tensor y, tg_tensor x, tg_packed weights, tg_tensor start, tg_tensor next)
{
    trickle coming = trickle_of(next, y);
    for (int number = 0; number < TG_KERNEL(panel_count)(y.columns); number++) {
        const panel p = panel_of(weights, number);
        for (tg_row row = 0; row < y.rows; row += TILE_ROWS) {
            ask(&coming);
            any_tile(&y, (factor){x.data, x.stride, 1}, p, &start, row);
        }
    }
}

void TG_KERNEL(weight_grad_tiles)(tg_weight_grad_args a, bool accumulate, tg_tensor next_left,
                                  tg_tensor next_right)
{
    const tg_tensor y = a.d_weight, start = accumulate ? y : (tg_tensor){0};
    trickle left = trickle_of(next_left, y), right = trickle_of(next_right, y);
    _Alignas(TG_LINE_FLOATS * sizeof(float)) wide room[TG_MOST_TERMS * PANEL_VECTORS];
    for (int number = 0; number < TG_KERNEL(panel_count)(y.columns); number++) {
        const panel p = panel_at(room, y.columns, a.right.rows, number);
        pack(p, a.right, true);
        for (tg_row row = 0; row < y.rows; row += TILE_ROWS) {
            ask(&left), ask(&right);
            any_tile(&y, (factor){a.left.data, 1, a.left.stride}, p, &start, row);
        }
    }
}
