/* Ops in which each item of a result depends on the items at its own place. */
#include "cpu/kernels/kernels.h"
#include "nn/activation.h"

typedef struct {
    const float *x, *factors, *dy; /* the last only for the gradient */
    float *y;
    int width;
} unit_row;

static inline void activate_units(tg_activation kind, unit_row r)
{
    const int forward = r.dy ? 0 : r.width;
#pragma omp simd
    for (int i = 0; i < forward; i++) r.y[i] = tg_activate(kind, r.x[i] * r.factors[i]);
    if (!r.dy) return;
#pragma omp simd
    for (int i = 0; i < r.width; i++)
        r.y[i] = r.dy[i] * r.factors[i] * tg_activation_slope(kind, r.x[i] * r.factors[i]);
}

/* A call for each kind, so that each is vectorised by itself. */
static void activate_row(tg_activation kind, unit_row r)
{
    switch (kind) {
    case TG_RELU: activate_units(TG_RELU, r); break;
    case TG_LEAKY_RELU: activate_units(TG_LEAKY_RELU, r); break;
    case TG_ELU: activate_units(TG_ELU, r); break;
    case TG_GELU: activate_units(TG_GELU, r); break;
    case TG_SILU: activate_units(TG_SILU, r); break;
    case TG_TANH: activate_units(TG_TANH, r); break;
    case TG_SIGMOID: activate_units(TG_SIGMOID, r); break;
    }
}

void TG_KERNEL(activate)(const tg_op *op, const tg_team *team)
{
    const tg_activate_args a = op->activate;
    const int width = a.y.columns;
    const tg_dropout dropout = tg_dropout_of(op->dropout, op->purpose, tg_step_in(a.step));
    float *factors = tg_scratch_of(team, team->thread);
    for (int i = 0; i < width; i++) factors[i] = 1;
    TG_EACH_ROW (row, a.y.rows, team) {
        if (dropout.threshold) tg_draw_factors(dropout, tg_subject_at(a.subject, row), width, factors);
        activate_row(op->variant, (unit_row){tg_at(a.x, row), factors, a.dy.data ? tg_at(a.dy, row) : NULL,
                                             tg_at(a.y, row), width});
    }
}

void TG_KERNEL(multiply)(const tg_op *op, const tg_team *team)
{
    const tg_multiply_args a = op->multiply;
    const float added = (float)op->variant;
    TG_EACH_ROW (row, a.y.rows, team) {
        const float *left = tg_at(a.left, row), *right = tg_at(a.right, row);
        float *y = tg_at(a.y, row);
#pragma omp simd
        for (int i = 0; i < a.y.columns; i++) y[i] = left[i] * (right[i] + added);
    }
}

void TG_KERNEL(random_rows)(const tg_op *op, const tg_team *team)
{
    const tg_rows_args a = op->rows;
    TG_EACH_ROW (row, a.y.rows, team) {
        tg_random_block draw = {{0}};
        for (int i = 0; i < a.y.columns; i++) {
            if (i % TG_UNITS_PER_DRAW == 0) draw = tg_feature_draw(tg_subject_at(a.x, row), i);
            tg_at(a.y, row)[i] = tg_random_feature(draw, i);
        }
    }
}
