/* A graph made ready to run: differentiated, given an optimizer, and laid out in a backend's memory. */
#pragma once

#include "nn/backend.h"
#include "nn/net.h"

typedef enum { TG_ADAM, TG_SGD, TG_ADAMW, TG_RMSPROP, TG_ADAGRAD } tg_optimizer_kind;
extern const char *const tg_optimizer_names[];

typedef struct {
    tg_optimizer_kind kind;
    tg_descent descent; /* decides the ops and the moments; the ops read each step's copy */
} tg_optimizer;

/* A step is cut where data leaves the rank. */
typedef enum {
    TG_PHASE_UPDATE,   /* up to the memory write */
    TG_PHASE_SCORE,    /* on to the logits */
    TG_PHASE_BACKWARD, /* this rank's share of the loss and the gradients */
    TG_PHASE_OPTIMIZE,
    TG_PHASES
} tg_phase;

typedef struct {
    tg_net *net;
    int phase_start[TG_PHASES + 1];
    tg_optimizer optimizer;

    /* Rows on the device. The trained weights come first, and each has a gradient and perhaps moments at the
     * same place. The loss follows the gradients, so that one reduction sums both. */
    int64_t weight_count, trained_count;
    float *weights, *scratch;
    float *moments[2]; /* the optimizer's whole state; either may be NULL, with the other there */
    tg_mirror gradients;
    int64_t scratch_count;

    /* The backward pass goes from the last weights to the first. Those from `first_early` on have their
     * gradients once the ops before `early_end` have run. */
    int64_t first_early;
    int early_end;
} tg_program;

/* The arrays of TG_STORED_PROGRAM. The row of gradients is read only after the ranks have summed it. */
typedef enum {
    TG_ROW_FIRST_MOMENT,
    TG_ROW_SECOND_MOMENT,
    TG_ROW_WEIGHTS,
    TG_ROW_GRADIENTS,
    TG_ROW_LOSS
} tg_program_row;

bool tg_optimizer_keeps(tg_optimizer optimizer, int moment);

/* Completes `net`, which it borrows, and places its weights. Fails if there are too many to index, or the
 * graph breaks the rule of nn/layout.h. */
tg_status tg_program_complete(tg_program *program, tg_net *net, tg_optimizer optimizer);

/* Takes the memory of the weights, their gradients and the optimizer. Here and below, the caller checks the
 * workspace's status. */
void tg_program_take_weights(tg_program *program, tg_workspace *workspace);

/* Places the other arrays for steps of up to capacity[dim] rows, and takes their memory unless `workspace` is
 * NULL. It may be called again, for another capacity. */
void tg_program_take_scratch(tg_program *program, const tg_row *capacity, tg_workspace *workspace);

/* The room that this gives an array. */
int64_t tg_program_floats(const tg_array *array, const tg_row *capacity);

/* All three, in one workspace. */
tg_status tg_program_create(tg_program *program, tg_net *net, tg_optimizer optimizer, const tg_row *capacity,
                            tg_workspace *workspace);

/* Points every op at one step: rows[dim] rows, and ports[port] on the device. */
void tg_program_bind(tg_program *program, const tg_row *rows, void *const *ports);

/* The ops of the phases from `first` to `last`. */
const tg_op *tg_program_ops(const tg_program *program, tg_phase first, tg_phase last, int *count);

/* Whether any op up to phase `last` touches that port. */
bool tg_program_uses_port(const tg_program *program, int port, tg_phase last);

/* Where item `i` of a weight, in its checkpoint's order, is in the row of weights. */
int64_t tg_program_place_of(const tg_program *program, const tg_weight *weight, int64_t i);

/* Fills a zeroed host copy of the row of weights with PyTorch's default for each layer. */
void tg_program_initial_weights(const tg_program *program, uint64_t seed, float *weights);
