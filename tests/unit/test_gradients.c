/* Gradients against central differences of the float64 forward pass: the specification's, op by op, and a
 * backend's, for a whole model. */
#include <math.h>

#include "models/layers.h"
#include "selftest/mock_step.h"
#include "spec.h"
#include "unit.h"

/* Truncation is then about 1e-12, and rounding 1e-10, of what is differentiated. */
static const double nudge = 1e-6;

/* ---- Op by op ---- */

typedef struct {
    const tg_case *c;
    tg_op forward;
    tg_tensor dy; /* the objective is dy . y */
    tg_arena arena;
} probe;

static tg_tensor zeros_like(probe *p, tg_tensor x)
{
    return tg_tensor_of(unit_take(&p->arena, (int64_t)x.rows * x.columns, sizeof(double)), x.rows, x.columns);
}

static tg_tensor random_like(probe *p, tg_tensor x, uint64_t seed)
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

static void assert_gradient(probe *p, tg_tensor x, tg_tensor dx)
{
    for (uint64_t seed = 1; seed <= 2; seed++) {
        const tg_tensor direction = random_like(p, x, seed);
        const double above = objective_after(p, x, direction, nudge);
        const double below = objective_after(p, x, direction, -2 * nudge);
        objective_after(p, x, direction, nudge);
        assert_near(dot(dx, direction), (above - below) / (2 * nudge), 1e-6 * (1 + sqrt(dot(dx, dx))),
                    p->c->name);
    }
}

/* The starts or the members of an index. */
static tg_tensor inverse(probe *p, tg_tensor index, tg_filling filling)
{
    if (!index.data) return index;
    const tg_operand operand = tg_operand_of_links(filling, p->c->operands[index.array - 1].links);
    void *rows = unit_take(&p->arena, operand.rows, sizeof(tg_row));
    tg_operand_fill(&operand, 0, rows);
    return tg_tensor_of(rows, operand.rows, 1);
}

static tg_op backward(const probe *p, tg_op_kind kind)
{
    tg_op op = tg_op_of(kind);
    op.heads = p->forward.heads;
    op.dropout = p->forward.dropout;
    return op;
}

static void check_gather(probe *p)
{
    const tg_rows_args a = p->forward.rows;
    tg_op op = backward(p, TG_OP_SEGMENT_SUM);
    op.segment_sum = (tg_segment_sum_args){zeros_like(p, a.x), p->dy, inverse(p, a.index, TG_FILL_STARTS),
                                           inverse(p, a.index, TG_FILL_MEMBERS)};
    spec_run(&op);
    assert_gradient(p, a.x, op.segment_sum.y);
}

static void check_product(probe *p)
{
    const tg_product_args a = p->forward.product;
    const bool transposed = p->forward.transposed;
    tg_op op = backward(p, TG_OP_OUTER);
    op.outer = (tg_outer_args){zeros_like(p, a.weight), transposed ? a.x : p->dy, transposed ? p->dy : a.x};
    spec_run(&op);
    assert_gradient(p, a.weight, op.outer.d_weight);

    op = backward(p, TG_OP_PRODUCT);
    op.product = (tg_product_args){.y = zeros_like(p, a.x), .x = p->dy, .weight = a.weight};
    op.transposed = !transposed;
    spec_run(&op);
    assert_gradient(p, a.x, op.product.y);
    if (!a.bias.data) return;

    op = backward(p, TG_OP_COLUMN_SUM);
    op.rows = (tg_rows_args){.y = zeros_like(p, a.bias), .x = p->dy};
    spec_run(&op);
    assert_gradient(p, a.bias, op.rows.y);
}

static void check_encode(probe *p)
{
    const tg_encode_args a = p->forward.encode;
    tg_op op = backward(p, TG_OP_ENCODE_GRAD);
    op.encode_grad =
        (tg_encode_grad_args){zeros_like(p, a.weight), zeros_like(p, a.bias), p->dy, a.gap, a.weight, a.bias};
    spec_run(&op);
    assert_gradient(p, a.weight, op.encode_grad.d_weight);
    assert_gradient(p, a.bias, op.encode_grad.d_bias);
}

static void check_gru(probe *p)
{
    const tg_gru_args a = p->forward.gru;
    tg_op op = backward(p, TG_OP_GRU_GRAD);
    op.gru_grad = (tg_gru_grad_args){zeros_like(p, a.own),
                                     zeros_like(p, a.shared),
                                     zeros_like(p, a.hidden),
                                     p->dy,
                                     a.own,
                                     a.shared,
                                     a.hidden,
                                     a.state,
                                     inverse(p, a.index, TG_FILL_STARTS),
                                     inverse(p, a.index, TG_FILL_MEMBERS)};
    spec_run(&op);
    assert_gradient(p, a.own, op.gru_grad.d_own);
    assert_gradient(p, a.shared, op.gru_grad.d_shared);
    assert_gradient(p, a.hidden, op.gru_grad.d_hidden);
}

static tg_tensor columns_from(tg_tensor x, int first)
{
    x.data = spec_at(x, 0) + first;
    return x;
}

static void check_attend(probe *p)
{
    tg_attend_args *a = &p->forward.attend;
    a->query =
        random_like(p, a->query, 3); /* the case's own gives some scores of exactly zero, at the kink */
    spec_run(&p->forward);
    const tg_tensor d_score = zeros_like(p, a->saved);
    tg_op op = backward(p, TG_OP_ATTEND_GRAD);
    op.attend_grad = (tg_attend_grad_args){
        zeros_like(p, a->query), d_score, p->dy, a->saved, a->starts, {a->part[0], a->part[1], a->part[2]}};
    spec_run(&op);
    assert_gradient(p, a->query, op.attend_grad.d_query);

    for (int k = 0, first = 0; k < TG_PARTS; first += a->part[k++].table.columns) {
        const tg_part part = a->part[k];
        if (!part.table.data) continue;
        op = backward(p, TG_OP_SPREAD);
        op.spread = (tg_spread_args){zeros_like(p, part.table),
                                     columns_from(p->dy, first),
                                     columns_from(a->query, first),
                                     a->saved,
                                     d_score,
                                     a->target,
                                     inverse(p, part.index, TG_FILL_STARTS),
                                     inverse(p, part.index, TG_FILL_MEMBERS)};
        spec_run(&op);
        assert_gradient(p, part.table, op.spread.dx);
    }
}

static void check_norm(probe *p)
{
    const tg_norm_args a = p->forward.norm;
    tg_op op = backward(p, TG_OP_NORM_GRAD);
    op.norm_grad = (tg_norm_grad_args){
        zeros_like(p, a.x), zeros_like(p, a.gain), zeros_like(p, a.bias), p->dy, a.active, a.gain};
    spec_run(&op);
    assert_gradient(p, a.x, op.norm_grad.dx);
    assert_gradient(p, a.gain, op.norm_grad.d_gain);
    assert_gradient(p, a.bias, op.norm_grad.d_bias);
}

static void check_score(probe *p)
{
    const tg_score_args a = p->forward.score;
    tg_op op = backward(p, TG_OP_SCORE_GRAD);
    op.score_grad = (tg_score_grad_args){zeros_like(p, a.source),
                                         zeros_like(p, a.candidate),
                                         zeros_like(p, a.weight),
                                         zeros_like(p, a.bias),
                                         p->dy,
                                         a.source,
                                         a.candidate,
                                         a.weight};
    spec_run(&op);
    assert_gradient(p, a.source, op.score_grad.d_source);
    assert_gradient(p, a.candidate, op.score_grad.d_candidate);
    assert_gradient(p, a.weight, op.score_grad.d_weight);
    assert_gradient(p, a.bias, op.score_grad.d_bias);
}

static void check_loss(probe *p)
{
    *spec_at(p->dy, 0) = 1;
    assert_gradient(p, p->forward.loss.logit, p->forward.loss.d_logit);
}

/* Left out: what isn't a number, gaps that a nudge would turn by whole cycles, and cases so large that some
 * unit is within a nudge of its kink. */
static void gradient_ops_match_finite_differences(void **state)
{
    (void)state;
    static void (*const checks[TG_OP_KINDS])(probe *) = {
        [TG_OP_GATHER] = check_gather, [TG_OP_PRODUCT] = check_product, [TG_OP_ENCODE] = check_encode,
        [TG_OP_GRU] = check_gru,       [TG_OP_ATTEND] = check_attend,   [TG_OP_NORM] = check_norm,
        [TG_OP_SCORE] = check_score,   [TG_OP_LOSS] = check_loss};
    int checked[TG_OP_KINDS] = {0};
    for (int number = 0; number < tg_case_count; number++) {
        const tg_case_shape shape = tg_case_shapes[number];
        if (!checks[shape.kind] || shape.flags & (TG_CASE_BITS | TG_CASE_EXTREME) || shape.rows > 1000)
            continue;
        tg_case c;
        tg_outcome start;
        tg_arrays wide;
        assert_ok(tg_case_create(&c, number));
        assert_ok(tg_outcome_create(&start, &c));
        probe p = {.c = &c};
        p.forward = spec_widen(&c, &start.after[0], &wide, &p.arena);
        p.forward.accumulate = false;
        p.dy = random_like(&p, p.forward.operand[0], 0);
        spec_run(&p.forward);
        checks[shape.kind](&p);
        checked[shape.kind] += shape.rows > 1;
        tg_arena_release(&p.arena);
        tg_outcome_destroy(&start);
        tg_case_destroy(&c);
    }
    for (tg_op_kind kind = 0; kind < TG_OP_KINDS; kind++) assert_true(!checks[kind] || checked[kind]);
}

/* ---- A whole model ---- */

static void create_step(tg_mock_step *step, const unit_job *job)
{
    const tg_model_settings settings = {.traits = tg_tgn.traits,
                                        .heads = 2,
                                        .snapshots = 1,
                                        .dim = 6,
                                        .hops = 2,
                                        .dropout = 0.2F,
                                        .learned_time = true,
                                        .edge_dim = 3,
                                        .node_dim = 5};
    const tg_row rows[TG_DIMS] = {[TG_DIM_EVENTS] = 9,    [TG_DIM_CANDIDATES] = 9 * 2, [TG_DIM_NODES] = 11,
                                  [TG_DIM_FEATURED] = 13, [TG_DIM_WRITES] = 7,         [TG_DIM_ROOTS] = 12,
                                  [TG_DIM_REACHED] = 20,  [TG_DIM_REACHED + 1] = 31,   [TG_DIM_EDGES] = 40,
                                  [TG_DIM_EDGES + 1] = 65};
    assert_ok(tg_mock_step_create(step, &tg_tgn, &settings, rows, 2, job->backend, &job->comm));
}

/* A step's ops up to its loss, in float64 and with no two arrays sharing memory. */
typedef struct {
    tg_op *ops;
    int count;
    double *weights, loss;
    tg_arena arena;
} shadow;

static double *widened(shadow *s, const float *values, int64_t count)
{
    double *wide = unit_take(&s->arena, count, sizeof *wide);
    for (int64_t i = 0; i < count; i++) wide[i] = values ? values[i] : NAN;
    return wide;
}

static void *shadow_array(shadow *s, const tg_mock_step *step, const tg_array *array)
{
    const tg_tensor whole = array->whole;
    const int64_t count =
        (int64_t)(whole.dim == TG_DIM_FIXED ? whole.rows : step->rows[whole.dim]) * whole.columns;
    if (array->storage == TG_STORED_WEIGHTS) return s->weights + array->offset;
    if (array->storage != TG_STORED_PORT) return widened(s, NULL, count);
    const bool floats = array->item_size == sizeof(float) && array->port < TG_PORT_MAPS;
    return floats ? widened(s, step->host[array->port], count) : step->host[array->port];
}

static void create_shadow(shadow *s, const tg_mock_step *step)
{
    const tg_net *net = &step->model->net;
    *s = (shadow){0};
    s->ops = unit_take(&s->arena, net->op_count, sizeof *s->ops);
    s->weights = widened(s, step->weights, step->program.weight_count);
    double *arrays[TG_MAX_ARRAYS] = {0};
    for (int i = 1; i < net->array_count; i++) arrays[i] = shadow_array(s, step, &net->arrays[i]);

    for (const tg_op *from = net->ops; !s->count || s->ops[s->count - 1].kind != TG_OP_LOSS; from++) {
        if (from->kind == TG_OP_ZERO && net->arrays[from->rows.y.array].storage == TG_STORED_PROGRAM)
            continue;
        tg_op *op = &s->ops[s->count++];
        *op = *from;
        for (tg_tensor *tensor = op->operand; tensor < op->operand + TG_OPERANDS; tensor++)
            if (tensor->array) tensor->data = arrays[tensor->array] + tensor->offset;
        if (op->kind == TG_OP_IDLE)
            op->idle.since.data = (float *)step->host[TG_PORT_MEMORY] + op->idle.since.offset;
        if (op->kind == TG_OP_LOSS) op->loss.loss.data = &s->loss;
    }
}

static double loss_with(shadow *s, int64_t place, double change)
{
    const double weight = s->weights[place];
    s->weights[place] += change;
    for (int i = 0; i < s->count; i++) spec_run(&s->ops[i]);
    s->weights[place] = weight;
    return s->loss;
}

/* Returns the gradients, followed by the loss. The scratch starts as NaN. */
static const float *differentiate(tg_mock_step *step, const unit_job *job)
{
    const tg_program *program = &step->program;
    const int64_t most = tg_max(program->scratch_count, program->trained_count + 1);
    float *values = unit_take(&step->workspace.host, most, sizeof *values);
    const size_t bytes = (size_t)(program->trained_count + 1) * sizeof *values;
    for (int64_t i = 0; i < most; i++) values[i] = NAN;
    tg_backend_copy_now(job->backend, &job->comm, program->scratch, values,
                        (size_t)program->scratch_count * sizeof *values);
    tg_backend_copy_now(job->backend, &job->comm, program->gradients.device, values, bytes);
    int count = 0;
    const tg_op *ops = tg_program_ops(program, 0, TG_PHASE_BACKWARD, &count);
    job->backend->run(job->backend, ops, count);
    tg_backend_copy_now(job->backend, &job->comm, values, program->gradients.device, bytes);
    return values;
}

/* float32 carries seven digits, of which a chain of a hundred ops keeps four at the least. */
static void every_weight_of_tgn_gets_its_gradient(void **state)
{
    tg_mock_step step;
    shadow s;
    create_step(&step, *state);
    create_shadow(&s, &step);
    const float *gradients = differentiate(&step, *state);
    assert_near(gradients[step.program.trained_count], loss_with(&s, 0, 0), 1e-5, "the loss");

    const tg_net *net = &step.model->net;
    assert_int_equal(step.program.trained_count, step.program.weight_count);
    for (const tg_weight *weight = net->weights; weight < net->weights + net->weight_count; weight++) {
        double largest = 0, error = 0;
        for (int64_t i = 0; i < (int64_t)weight->view.rows * weight->view.columns; i++) {
            const int64_t place = tg_program_place_of(&step.program, weight, i);
            const double slope = (loss_with(&s, place, nudge) - loss_with(&s, place, -nudge)) / (2 * nudge);
            assert_true(isfinite(gradients[place]) && isfinite(slope));
            largest = fmax(largest, fabs(slope));
            error = fmax(error, fabs(gradients[place] - slope));
        }
        if (largest < 1e-6) fail_msg("%s has no gradient", weight->name);
        assert_near(error, 0, 1e-4 * largest + 1e-9, weight->name);
    }
    tg_arena_release(&s.arena);
    tg_mock_step_destroy(&step);
}

static void live_scratch_arrays_never_overlap(void **state)
{
    tg_mock_step step;
    create_step(&step, *state);
    const tg_net *net = &step.model->net;
    int born[TG_MAX_ARRAYS] = {0}, dies[TG_MAX_ARRAYS] = {0}, reused = 0;
    int64_t ends[TG_MAX_ARRAYS] = {0};
    for (int i = 0; i < net->op_count; i++)
        for (int k = 0; k < TG_OPERANDS; k++) {
            const int a = net->ops[i].operand[k].array;
            const tg_array *array = &net->arrays[a];
            if (array->storage != TG_STORED_SCRATCH) continue;
            const int64_t rows =
                array->whole.dim == TG_DIM_FIXED ? array->whole.rows : step.rows[array->whole.dim];
            if (!ends[a]) born[a] = i;
            dies[a] = i;
            ends[a] = array->offset + rows * array->whole.columns * array->item_size / (int)sizeof(float);
            assert_true(ends[a] <= step.program.scratch_count);
        }
    for (int a = 1; a < net->array_count; a++)
        for (int b = 1; b < a; b++) {
            if (ends[a] <= net->arrays[b].offset || ends[b] <= net->arrays[a].offset) continue;
            if (born[a] <= dies[b] && born[b] <= dies[a])
                fail_msg("%s overlaps %s", net->arrays[a].name, net->arrays[b].name);
            reused++;
        }
    assert_true(reused > 0);
    tg_mock_step_destroy(&step);
}

int main(int argc, char **argv)
{
    unit_job job;
    unit_begin(&job, argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(gradient_ops_match_finite_differences),
                                       cmocka_unit_test_prestate(every_weight_of_tgn_gets_its_gradient, &job),
                                       cmocka_unit_test_prestate(live_scratch_arrays_never_overlap, &job)};
    return unit_end(&job, cmocka_run_group_tests(tests, NULL, NULL));
}
