#include "nn/layout.h"

const char *tg_layout_name(tg_layout layout)
{
    static const char *const names[] = {[TG_NO_LAYOUT] = "without a layout",
                                        [TG_REPLICATED] = "replicated",
                                        [TG_SPLIT_BY_OWNER] = "split by owner",
                                        [TG_SPLIT_BY_EVENT] = "split by event",
                                        [TG_PARTIAL_SUM] = "partial sum"};
    return names[layout];
}

static tg_status clash(const tg_array *first, const tg_array *second)
{
    return tg_fail(TG_FAILED, "the layouts of %s (%s) and %s (%s) clash", first->name,
                   tg_layout_name(first->layout), second->name, tg_layout_name(second->layout));
}

/* Finds an input that differs among the ranks, if there is one. All such must differ in the same way. */
static tg_status find_varying(const tg_net *net, const tg_op *op, const tg_array **varying)
{
    for (int k = tg_op_results(op->kind); k < TG_OPERANDS; k++) {
        const tg_array *input = &net->arrays[op->operand[k].array];
        if (!op->operand[k].array || input->layout == TG_REPLICATED) continue;
        if (!input->layout)
            return tg_fail(TG_FAILED, "its result has no layout, since nothing has given %s one",
                           input->name);
        if (*varying && (*varying)->layout != input->layout) return clash(*varying, input);
        *varying = input;
    }
    return TG_OK;
}

/* Of a new array. One that is only cleared, or filled with copies of a row, lies as other arrays with its
 * rows do. */
static tg_layout first_layout(const tg_net *net, const tg_array *result, const tg_array *varying)
{
    if (result->whole.dim == TG_DIM_FIXED) return TG_REPLICATED;
    if (varying) return varying->layout;
    for (const tg_array *other = net->arrays + 1; other < net->arrays + net->array_count; other++)
        if (other->whole.dim == result->whole.dim && other->layout) return other->layout;
    return TG_NO_LAYOUT;
}

static tg_status settle(tg_net *net, const tg_op *op, bool gradients)
{
    const tg_array *varying = NULL;
    const tg_status status = find_varying(net, op, &varying);
    for (int k = 0; !status && k < tg_op_results(op->kind); k++) {
        if (!op->operand[k].array) continue;
        tg_array *result = &net->arrays[op->operand[k].array];
        if (!result->layout) result->layout = first_layout(net, result, varying);
        if (!result->layout) return tg_fail(TG_FAILED, "its result %s has no layout", result->name);
        if (!varying || result->layout == varying->layout) continue;
        if (!gradients || (result->layout != TG_REPLICATED && result->layout != TG_PARTIAL_SUM))
            return clash(varying, result);
        result->layout = TG_PARTIAL_SUM;
    }
    return status;
}

tg_status tg_layouts_settle(tg_net *net, int first, bool gradients)
{
    for (int i = first; i < net->op_count; i++)
        if (settle(net, &net->ops[i], gradients))
            return tg_fail(TG_FAILED, "the model's op %d (%s): %s", i, tg_op_name(net->ops[i].kind),
                           tg_message());
    return TG_OK;
}
