#include "tasks/calibration.h"

#include <math.h>

/* The fit takes every so many records, to stay within that many logits. */
enum { ROUNDS = 40, BIAS_ROUNDS = 8, MOST_LOGITS = 1 << 20, LEAST_RECORDS = 4096 };

/* The prior is normal around the terms as they are. Its precision, for a slope of 1, is worth about that many
 * events of a rare class. */
static const double fit_precision = 0.25, adjust_precision = 8, least_slope = 0.01;

static double *row_of(const tg_calibration *c, int stage)
{
    return c->later + (int64_t)stage * (2 + c->classes);
}

tg_event tg_calibration_stage_end(const tg_data *data, int stage)
{
    const tg_event first = tg_max(data->known_end, data->split.train_end);
    return first + tg_ceil_div((stage + 1) * (data->split.val_end - first), TG_CALIBRATION_STAGES);
}

static tg_status time_stages(tg_calibration *c, const tg_data *data)
{
    if (!c->enabled || tg_max(data->known_end, data->split.train_end) == data->split.val_end) return TG_OK;
    tg_times times = {.dataset = data->dataset};
    for (; c->stages < TG_CALIBRATION_STAGES; c->stages++) {
        const tg_time last = tg_times_at(&times, tg_calibration_stage_end(data, c->stages) - 1);
        *row_of(c, c->stages) = tg_clock_gap(data->shape->clock, last, 0) + data->settings.withheld_span;
    }
    return times.status;
}

tg_status tg_calibration_create(tg_calibration *c, const tg_data *data, bool enabled, tg_arena *arena)
{
    const tg_labels *labels = &data->labels;
    *c =
        (tg_calibration){.classes = labels->classes, .enabled = enabled && labels->classes, .degree_sign = 1};
    c->terms = tg_arena_take(arena, 1 + c->classes, sizeof *c->terms);
    c->start = tg_arena_take(arena, c->classes, sizeof *c->start);
    c->later = tg_arena_take(arena, (int64_t)TG_CALIBRATION_STAGES * (2 + c->classes), sizeof *c->later);
    tg_status status = tg_arena_status(arena, "the calibration");
    if (!status) status = time_stages(c, data);
    if (status) return status;
    for (int k = 0; c->enabled && k < c->classes; k++)
        c->start[k] = labels->weights[k] > 0 ? -log((double)labels->weights[k]) : 0;
    tg_calibration_reset(c);
    return TG_OK;
}

static void reset_terms(const tg_calibration *c, double *terms)
{
    terms[0] = 1;
    memcpy(terms + 1, c->start, (size_t)c->classes * sizeof *c->start);
}

void tg_calibration_reset(tg_calibration *c)
{
    if (!c->classes) return;
    reset_terms(c, c->terms);
    for (int stage = 0; stage < c->stages; stage++) reset_terms(c, row_of(c, stage) + 1);
}

tg_calibration tg_calibration_stage(const tg_calibration *c, int stage)
{
    tg_calibration one = *c;
    one.terms = row_of(c, stage) + 1;
    one.stages = 0;
    return one;
}

tg_calibration tg_calibration_at(const tg_calibration *c, tg_clock clock, tg_time time)
{
    for (int stage = c->stages; stage--;)
        if (tg_clock_gap(clock, time, 0) > *row_of(c, stage)) return tg_calibration_stage(c, stage);
    return *c;
}

void tg_calibration_drop_stages(tg_calibration *c, tg_clock clock, tg_time time)
{
    if (!c->stages) return;
    memmove(c->terms, tg_calibration_at(c, clock, time).terms, (size_t)(1 + c->classes) * sizeof *c->terms);
    c->stages = 0;
}

static double calibrated(const tg_calibration *c, int k, double logit)
{
    return c->terms[0] * logit + c->terms[1 + k];
}

void tg_calibration_apply(const tg_calibration *c, float *logits)
{
    if (c->regression.deviation > 0) *logits = (float)tg_regression_value(&c->regression, *logits);
    for (int k = 0; c->enabled && k < c->classes; k++) logits[k] = (float)calibrated(c, k, logits[k]);
}

double tg_calibration_slope(const tg_calibration *c)
{
    return c->regression.deviation > 0 ? c->regression.deviation : c->enabled && c->classes ? c->terms[0] : 1;
}

/* ---- Fitting ---- */

/* The model is slope (logit - mean) + the mean as it is calibrated now + shift. Taking each class's mean
 * logit out nearly decouples the slope from the shifts, so that Newton's steps can take turns. */
typedef struct {
    const tg_calibration *calibration;
    tg_records records;

    double precision;
    double slope, slope_gradient, slope_curvature;
    double *means, *shifts, *gradients, *curvatures, *shares; /* by class */
} fitting;

/* NULL if the record has no class that the model knows. */
static const float *logits_of(const fitting *f, int64_t i, int *truth)
{
    const float *record = tg_record_at(f->records, i);
    *truth = (int)record[0];
    return *truth >= 0 && *truth < f->calibration->classes ? record + 1 : NULL;
}

static void find_means(const fitting *f)
{
    double count = 0;
    for (int64_t i = 0; i < f->records.count; i++) {
        int truth = 0;
        const float *logits = logits_of(f, i, &truth);
        count += logits != NULL;
        for (int k = 0; logits && k < f->calibration->classes; k++)
            f->means[k] += (logits[k] - f->means[k]) / count;
    }
}

static void add_record(fitting *f, const float *logits, int truth)
{
    const int classes = f->calibration->classes;
    double most = -INFINITY, sum = 0, mean = 0, square = 0;
    for (int k = 0; k < classes; k++) {
        f->shares[k] =
            f->slope * (logits[k] - f->means[k]) + calibrated(f->calibration, k, f->means[k]) + f->shifts[k];
        most = fmax(most, f->shares[k]);
    }
    for (int k = 0; k < classes; k++) sum += f->shares[k] = exp(f->shares[k] - most);
    for (int k = 0; k < classes; k++) {
        const double p = f->shares[k] / sum, centered = logits[k] - f->means[k];
        f->gradients[k] += p - (k == truth);
        f->curvatures[k] += p * (1 - p);
        mean += p * centered;
        square += p * centered * centered;
    }
    f->slope_gradient += mean - (logits[truth] - f->means[truth]);
    f->slope_curvature += square - mean * mean;
}

static void differentiate(fitting *f)
{
    const double slope = f->calibration->terms[0];
    f->slope_curvature = f->precision / (slope * slope);
    f->slope_gradient = f->slope_curvature * (f->slope - slope);
    for (int k = 0; k < f->calibration->classes; k++) {
        f->gradients[k] = f->precision * f->shifts[k];
        f->curvatures[k] = f->precision;
    }
    for (int64_t i = 0; i < f->records.count; i++) {
        int truth = 0;
        const float *logits = logits_of(f, i, &truth);
        if (logits) add_record(f, logits, truth);
    }
}

static double within(double limit, double value)
{
    return fmax(-limit, fmin(limit, value));
}

/* All shifts move at once, so each takes half its step. The last rounds are theirs alone, which leaves each
 * class's mean probability at its share. */
static void descend(fitting *f)
{
    for (int round = 0; round < ROUNDS + BIAS_ROUNDS; round++) {
        differentiate(f);
        if (round < ROUNDS && round % 2) {
            f->slope =
                fmax(least_slope, f->slope - within(f->slope / 2, f->slope_gradient / f->slope_curvature));
            continue;
        }
        for (int k = 0; k < f->calibration->classes; k++)
            f->shifts[k] -= within(1, f->gradients[k] / f->curvatures[k] / 2);
    }
}

static tg_status fit_sample(tg_calibration *c, tg_records records, double precision)
{
    tg_arena arena = {0};
    fitting f = {.calibration = c, .records = records, .precision = precision, .slope = c->terms[0]};
    double **const arrays[] = {&f.means, &f.shifts, &f.gradients, &f.curvatures, &f.shares};
    for (int i = 0; i < TG_COUNT(arrays); i++) *arrays[i] = tg_arena_take(&arena, c->classes, sizeof(double));
    const tg_status status = tg_arena_status(&arena, "the calibration");
    if (!status) {
        find_means(&f);
        descend(&f);
        for (int k = 0; k < c->classes; k++)
            c->terms[1 + k] = calibrated(c, k, f.means[k]) - f.slope * f.means[k] + f.shifts[k];
        c->terms[0] = f.slope;
    }
    tg_arena_release(&arena);
    return status;
}

typedef struct {
    int64_t before, stride; /* the records of lower ranks; and how many there are for each one taken */
} sampling;

static int64_t number_in_sample(void *context, int64_t i)
{
    const sampling *s = context;
    return (s->before + i) % s->stride ? -1 : (s->before + i) / s->stride;
}

static tg_status fit(tg_calibration *c, tg_records records, double precision, const tg_comm *comm)
{
    if (!c->enabled) return TG_OK;
    const int64_t total = (int64_t)tg_comm_sum(comm, (uint64_t)records.count);
    sampling s = {(int64_t)tg_comm_sum_before(comm, (uint64_t)records.count),
                  tg_max(1, tg_ceil_div(total, tg_max(LEAST_RECORDS, MOST_LOGITS / c->classes)))};
    const int64_t taken = tg_ceil_div(total, s.stride);
    tg_arena arena = {0};
    tg_records sample;
    tg_status status =
        tg_records_order(records, (tg_record_order){number_in_sample, &s, taken, taken, 1 + c->classes},
                         &sample, comm, &arena);
    if (!status) status = tg_comm_agree(comm, comm->rank ? TG_OK : fit_sample(c, sample, precision));
    tg_arena_release(&arena);
    tg_comm_broadcast(comm, c->terms, (1 + (size_t)c->classes) * sizeof *c->terms, 0);
    return status;
}

tg_status tg_calibration_fit(tg_calibration *c, tg_records records, const tg_comm *comm)
{
    if (c->enabled) reset_terms(c, c->terms);
    return fit(c, records, fit_precision, comm);
}

tg_status tg_calibration_adjust(tg_calibration *c, tg_records records, const tg_comm *comm)
{
    return fit(c, records, adjust_precision, comm);
}

/* ---- In a checkpoint ---- */

enum { TERMS, SIGN, LATER, ARRAYS };

/* Returns how many arrays it has. */
static int describe(const tg_calibration *c, tg_saved_array arrays[ARRAYS], const void *values[ARRAYS])
{
    arrays[TERMS] = (tg_saved_array){"/calibration/terms", "the slope, then each class's bias",
                                     TG_SAVED_DOUBLE, 1 + c->classes, 0};
    arrays[SIGN] = (tg_saved_array){"/calibration/degree_sign", "value", TG_SAVED_DOUBLE, 1, 0};
    arrays[LATER] = (tg_saved_array){"/calibration/later", "stage, its time and then its terms",
                                     TG_SAVED_DOUBLE, TG_CALIBRATION_STAGES, 2 + c->classes};
    values[TERMS] = c->terms;
    values[SIGN] = &c->degree_sign;
    values[LATER] = c->later;
    return !c->classes ? 0 : c->stages ? ARRAYS : LATER;
}

void tg_calibration_save(const tg_calibration *c, tg_checkpoint *file)
{
    tg_saved_array arrays[ARRAYS];
    const void *values[ARRAYS];
    const int count = describe(c, arrays, values);
    for (int i = 0; i < count; i++) tg_checkpoint_put(file, &arrays[i], values[i]);
    tg_regression_save(&c->regression, file);
}

tg_status tg_calibration_load(tg_calibration *c, tg_checkpoint *file, const tg_comm *comm)
{
    tg_saved_array arrays[ARRAYS];
    const void *values[ARRAYS];
    describe(c, arrays, values);
    tg_saved_array terms = arrays[TERMS], later = arrays[LATER];
    tg_checkpoint_measure(file, &terms);
    tg_checkpoint_measure(file, &later);
    c->stages = c->classes && later.rows ? TG_CALIBRATION_STAGES : 0;
    const int count = terms.rows ? describe(c, arrays, values) : 0;
    tg_status status = tg_regression_load(&c->regression, file);
    for (int i = 0; !status && i < count; i++)
        status = tg_checkpoint_get(file, &arrays[i], (void *)values[i]);
    return tg_comm_agree(comm, status);
}

tg_status tg_calibration_amend(const tg_calibration *c, const char *path)
{
    tg_saved_array arrays[ARRAYS];
    const void *values[ARRAYS];
    const int count = describe(c, arrays, values);
    return count ? tg_checkpoint_amend(path, arrays, values, count) : TG_OK;
}
