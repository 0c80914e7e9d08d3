/* Link scores and their loss. */
#include "cpu/kernels/kernels.h"
#include "nn/loss.h"

void TG_KERNEL(score)(const tg_op *op, const tg_team *team)
{
    const tg_score_args a = op->score;
    const float *weight = a.weight.data;
    TG_EACH_ROW (row, a.logit.rows, team) {
        const float *source = tg_at(a.source, row / op->candidates), *candidate = tg_at(a.candidate, row);
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int i = 0; i < a.weight.columns; i++) sum += weight[i] * tg_relu(source[i] + candidate[i]);
        *tg_at(a.logit, row) = sum + *tg_at(a.bias, 0);
    }
}

static void score_grad_part(const tg_op *op, const tg_team *team, int part)
{
    const tg_score_grad_args a = op->score_grad;
    const int width = a.weight.columns;
    const float *weight = a.weight.data;
    float *d_weight = tg_scratch_of(team, part), *d_bias = d_weight + width;
    tg_row_clear(d_weight, width + 1);
    TG_EACH_ROW_OF (event, a.source.rows, part, team) {
        const float *source = tg_at(a.source, event);
        float *d_source = tg_at(a.d_source, event);
        tg_row_clear(d_source, width);
        for (int64_t row = event * op->candidates; row < (event + 1) * op->candidates; row++) {
            const float *candidate = tg_at(a.candidate, row), d_logit = *tg_at(a.d_logit, row);
            float *d_candidate = tg_at(a.d_candidate, row);
            *d_bias += d_logit;
#pragma omp simd
            for (int i = 0; i < width; i++) {
                const float hidden = tg_relu(source[i] + candidate[i]), d_hidden = d_logit * weight[i];
                d_weight[i] += d_logit * hidden;
                d_candidate[i] = hidden > 0 ? d_hidden : 0;
                d_source[i] += d_candidate[i];
            }
        }
    }
}

void TG_KERNEL(score_grad)(const tg_op *op, const tg_team *team)
{
    const tg_score_grad_args *a = &op->score_grad;
    TG_EACH_PART (part, team) score_grad_part(op, team, part);
#pragma omp barrier
    tg_team_sum(team, 0, a->d_weight, true);
    if (a->d_bias.data) tg_team_sum(team, a->weight.columns, a->d_bias, true);
}

void TG_KERNEL(loss)(const tg_op *op, const tg_team *team)
{
    const tg_loss_args a = op->loss;
    TG_EACH_PART (part, team) {
        double sum = 0;
        TG_EACH_ROW_OF (event, tg_loss_events(&a, op->candidates), part, team)
            sum += tg_event_loss(&a, op->variant, op->candidates, event);
        *tg_scratch_of(team, part) = (float)sum;
    }
#pragma omp barrier
    tg_team_sum(team, 0, a.loss, false);
}
