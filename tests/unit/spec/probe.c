#include "probe.h"

#include <math.h>

#include "../unit.h"

tg_tensor zeros_like(probe *p, tg_tensor x)
{
    return tg_tensor_of(unit_take(&p->arena, (int64_t)x.rows * x.columns, sizeof(double)), x.rows, x.columns);
}

tg_tensor random_like(probe *p, tg_tensor x, uint64_t seed)
{
    const tg_tensor random = zeros_like(p, x);
    for (int64_t i = 0; i < (int64_t)x.rows * x.columns; i++)
        spec_at(random, 0)[i] = 2 * tg_seeded_unit(seed, i) - 1;
    return random;
}

static double dot(tg_tensor a, tg_tensor b)
{
    double sum = 0;
    for (tg_row row = 0; row < a.rows; row++)
        for (int i = 0; i < a.columns; i++) sum += spec_at(a, row)[i] * spec_at(b, row)[i];
    return sum;
}

static double objective_after(probe *p, tg_tensor x, tg_tensor direction, double distance)
{
    for (tg_row row = 0; row < x.rows; row++)
        for (int i = 0; i < x.columns; i++) spec_at(x, row)[i] += distance * spec_at(direction, row)[i];
    spec_run(&p->forward);
    return dot(p->dy, p->forward.operand[0]);
}

void assert_gradient(probe *p, tg_tensor x, tg_tensor dx)
{
    for (uint64_t seed = 1; seed <= 2; seed++) {
        const tg_tensor direction = random_like(p, x, seed);
        const double above = objective_after(p, x, direction, NUDGE);
        const double below = objective_after(p, x, direction, -2 * NUDGE);
        objective_after(p, x, direction, NUDGE);
        assert_near(dot(dx, direction), (above - below) / (2 * NUDGE), 1e-6 * (1 + sqrt(dot(dx, dx))),
                    p->c->name);
    }
}

tg_tensor inverse(probe *p, tg_tensor index, tg_filling filling)
{
    if (!index.data) return index;
    const tg_operand operand = tg_operand_of_links(filling, p->c->operands[index.array - 1].links);
    void *rows = unit_take(&p->arena, operand.rows, sizeof(tg_row));
    tg_operand_fill(&operand, 0, rows);
    return tg_tensor_of(rows, operand.rows, 1);
}

tg_op backward(const probe *p, tg_op_kind kind)
{
    tg_op op = tg_op_of(kind);
    op.heads = p->forward.heads;
    op.variant = p->forward.variant;
    op.purpose = p->forward.purpose;
    op.dropout = p->forward.dropout;
    return op;
}
