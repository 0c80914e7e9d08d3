/* A model: its graph of ops, with their gradient and an optimizer, and its weights on a device. Also the
 * kinds of model, by name. */
#pragma once

#include "io/hdf5/dataset.h"
#include "models/inputs.h"
#include "nn/program.h"

/* What a step writes to a node is a *part*: a mail, which begins with the writer's state, and then its time.
 * A node's memory is one row of floats: its own latest part, and after it any mailbox's slots, a part each.
 * With a mailbox, the last column of the first part holds the slot that the next mail takes. */
typedef struct {
    int state_width, mail_width, time_column, part_width;
    int slots, width; /* the width is 0 without a memory */
} tg_memory_shape;

typedef struct {
    tg_model_settings settings;
    tg_memory_shape memory;
    tg_net net;
    tg_tensor edge_features, node_features; /* once a layer has asked for them */
    tg_program program;
    tg_workspace workspace; /* of the weights, their gradients and the optimizer */
} tg_model;

typedef struct {
    tg_tensor (*embed)(tg_model *model); /* gives a row for each root; may be NULL */
    unsigned traits;
    /* The defaults. A dim, a rate, a jitter or a count of negatives that is 0 is the usual one. */
    const char *fanout;
    tg_sampling sampling;
    double window;          /* in the data's unit */
    double window_quantile; /* or, the share of the gaps between a node's events that it is to cover */
    double rate, decay;     /* the rate's factor in each epoch, if it has one */
    double time_jitter;
    int batch_size, dim, heads, negatives;
    tg_loss loss;
    tg_activation activation;
    tg_norm norm;
} tg_model_kind;

/* In the same order; the names end with NULL. */
extern const char *const tg_model_names[];
extern const tg_model_kind *const tg_model_kinds[];

/* Builds the graph in zeroed memory: the kind's embeddings, and the head of the settings' task. */
void tg_model_build(tg_model *model, const tg_model_kind *kind, const tg_model_settings *settings);

/* Sets the features that the model reads of such data. They are `scaled` as a rank loads them, if it holds
 * them as floats, and else in each step. */
void tg_model_choose_features(tg_model_settings *settings, const tg_dataset_shape *data, bool scaled,
                              bool on_disk);

/* Collective, with an agreed status. The weights are zero until models/weights.h sets them. Without a backend
 * the model has none, and can only be described. Destroy `*model` whatever the status. */
tg_status tg_model_create(tg_model **model, const tg_model_settings *settings, tg_optimizer optimizer,
                          tg_backend *backend, const tg_comm *comm);
void tg_model_destroy(tg_model *model); /* accepts NULL */
