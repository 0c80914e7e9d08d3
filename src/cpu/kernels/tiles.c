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
static panel panel_of(tg_packed packed, int number)
{
    const int vectors = (int)tg_ceil_div(packed.outputs, TG_WIDE);
    int first = number * PANEL_VECTORS, end = (int)tg_min(first + PANEL_VECTORS, vectors);
    if (end + 1 == vectors) end--;
    if (first + 1 == vectors && first) first--;
    return (panel){end - first, first * TG_WIDE,
                   (int)tg_min((int64_t)end * TG_WIDE, packed.outputs) - TG_WIDE, packed.inputs,
                   (wide *)packed.data + (int64_t)first * packed.inputs};
}

static inline int output_of(panel p, int vector, int vectors)
{
    return vector + 1 < vectors ? p.first + vector * TG_WIDE : p.last;
}

void TG_KERNEL(pack_panel)(tg_packed packed, int number, tg_tensor weight, bool transposed)
{
    const panel p = panel_of(packed, number);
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

/* The loops have constant bounds, so that both GCC and Clang keep every sum in a register. */
TG_INLINE void add_term(wide sums[TILE_ROWS][PANEL_VECTORS], const float *const x[TILE_ROWS], int64_t k,
                        const wide *weights, int vectors)
{
    for (int i = 0; i < TILE_ROWS; i++)
        for (int v = 0; v < PANEL_VECTORS; v++)
            if (v < vectors) sums[i][v] += x[i][k] * weights[k * vectors + v];
}

/* Past the end of y, a tile repeats the last row. */
TG_INLINE void tile(const tg_tensor *y, const tg_tensor *x, panel p, const tg_tensor *start, tg_row first,
                    int vectors)
{
    const float *from[TILE_ROWS];
    float *to[TILE_ROWS];
    for (int i = 0; i < TILE_ROWS; i++) {
        from[i] = tg_at(*x, tg_min(first + i, y->rows - 1));
        to[i] = tg_at(*y, tg_min(first + i, y->rows - 1));
        for (int v = 0; v < vectors; v += 2)
            __builtin_prefetch(to[i] + output_of(p, v, vectors) + TG_WIDE - 1, 1);
    }
    wide sums[TILE_ROWS][PANEL_VECTORS] = {0};
    int64_t k = 0;
    for (; k + 4 <= p.inputs; k += 4) {
        add_term(sums, from, k, p.data, vectors);
        add_term(sums, from, k + 1, p.data, vectors);
        add_term(sums, from, k + 2, p.data, vectors);
        add_term(sums, from, k + 3, p.data, vectors);
    }
    for (; k < p.inputs; k++) add_term(sums, from, k, p.data, vectors);
    for (int i = 0; start->data && i < TILE_ROWS; i++)
        for (int v = 0; v < vectors; v++)
            sums[i][v] +=
                *(const wide *)(tg_at(*start, tg_min(first + i, y->rows - 1)) + output_of(p, v, vectors));
    for (int i = 0; i < TILE_ROWS; i++)
        for (int v = 0; v < vectors; v++) *(wide *)(to[i] + output_of(p, v, vectors)) = sums[i][v];
}

void TG_KERNEL(tiles)(tg_tensor y, tg_tensor x, tg_packed weights, tg_tensor start, tg_tensor next)
{
    const int panels = TG_KERNEL(panel_count)(weights.outputs);
    const int64_t wanted = (int64_t)next.rows * next.stride;
    const int64_t pace = tg_ceil_div(wanted, panels * tg_ceil_div(y.rows, TILE_ROWS));
    int64_t asked = 0, due = 0;
    for (int number = 0; number < panels; number++) {
        const panel p = panel_of(weights, number);
        for (tg_row row = 0; row < y.rows; row += TILE_ROWS) {
            for (due = tg_min(due + pace, wanted); asked < due; asked += TG_LINE_FLOATS)
                __builtin_prefetch(tg_at(next, 0) + asked, 0, 2);
            switch (p.vectors) {
            case 1: tile(&y, &x, p, &start, row, 1); break;
            case 2: tile(&y, &x, p, &start, row, 2); break;
            default: tile(&y, &x, p, &start, row, PANEL_VECTORS);
            }
        }
    }
}
