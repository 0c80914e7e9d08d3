#include "predict/top.h"

#include <stdlib.h>

#include "graph/pair_features.h"

static bool is_worse(tg_choice a, tg_choice b)
{
    return a.score < b.score || (a.score == b.score && a.candidate > b.candidate);
}

static void push(tg_top_list *heap, tg_choice choice)
{
    int64_t at = heap->count++;
    for (; at && is_worse(choice, heap->choices[(at - 1) / 2]); at = (at - 1) / 2)
        heap->choices[at] = heap->choices[(at - 1) / 2];
    heap->choices[at] = choice;
}

static void replace_worst(tg_top_list *heap, tg_choice choice)
{
    int64_t at = 0;
    for (int64_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && is_worse(heap->choices[child + 1], heap->choices[child]);
        if (!is_worse(heap->choices[child], choice)) break;
        heap->choices[at] = heap->choices[child];
    }
    heap->choices[at] = choice;
}

static void list(const void *context, int64_t round, tg_node *nodes)
{
    const tg_top *top = context;
    for (int64_t c = round * top->width; c < (round + 1) * top->width; c++)
        *nodes++ = c >= top->candidates ? TG_NO_NODE
                   : top->listed        ? tg_placeholder_node(top->data, top->listed[c].ends[0], 1)
                                        : tg_pool_member(top->pool, c);
}

static void take(const void *context, int64_t round, const float *scores, const uint8_t *marks, void *answer)
{
    const tg_top *top = context;
    tg_top_list *heap = answer;
    for (int64_t i = 0; i < tg_min(top->width, top->candidates - round * top->width); i++) {
        const tg_choice choice = {scores[i], round * top->width + i};
        if (marks && marks[i] & TG_MET_BEFORE) continue;
        if (heap->count < top->wanted)
            push(heap, choice);
        else if (is_worse(heap->choices[0], choice))
            replace_worst(heap, choice);
    }
}

tg_inference tg_top_inference(tg_top *top)
{
    const int64_t rounds = tg_ceil_div(top->candidates, top->width);
    top->width = (int)tg_ceil_div(top->candidates, rounds);
    top->wanted = tg_min(top->wanted, top->candidates);
    return (tg_inference){.rounds = rounds,
                          .width = top->width,
                          .wants_marks = top->excludes_seen,
                          .answer_bytes = sizeof(tg_top_list) + (size_t)top->wanted * sizeof(tg_choice),
                          .list = list,
                          .take = take,
                          .context = top};
}

static int best_first(const void *a, const void *b)
{
    const tg_choice x = *(const tg_choice *)a, y = *(const tg_choice *)b;
    return is_worse(x, y) - is_worse(y, x);
}

void tg_top_list_sort(tg_top_list *top_list)
{
    qsort(top_list->choices, (size_t)top_list->count, sizeof(tg_choice), best_first);
}
