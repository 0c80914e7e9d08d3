#include "family.h"

#include "../unit.h"

void spec_run(const tg_op *op)
{
    static spec_rules *const families[] = {&spec_rows, &spec_time, &spec_edges, &spec_units};
    for (int i = 0; i < TG_COUNT(families); i++)
        if ((*families[i])[op->kind]) {
            (*families[i])[op->kind](op);
            return;
        }
    fail_msg("%s has no specification", tg_op_name(op->kind));
}

tg_op spec_widen(const tg_case *c, const tg_arrays *arrays, tg_arrays *wide, tg_arena *arena)
{
    tg_op op = tg_case_bind(c, arrays);
    *wide = (tg_arrays){0};
    for (tg_tensor *tensor = op.operand; tensor < op.operand + TG_OPERANDS; tensor++) {
        const int k = tensor->array - 1;
        if (k < 0 || !tg_operand_has_floats(&c->operands[k])) continue;
        const int64_t items = tg_operand_items(&c->operands[k]);
        double *copy = wide->of[k] = unit_take(arena, items + tensor->offset, sizeof *copy);
        for (int64_t i = 0; i < items; i++) copy[i] = ((const float *)arrays->of[k])[i];
        tensor->data = copy + tensor->offset;
    }
    return op;
}
