/* The models, by name. */
#pragma once

#include "graph/sample.h"
#include "models/inputs.h"

enum { TG_HEADS = 2 };

typedef struct {
    int dim;
    int hops, fanout[TG_MAX_HOPS];
    float dropout;
    bool learned_time, mitigate;
    int edge_dim, node_dim;
    tg_element edge_element, node_element;
} tg_model_settings;

/* A node's memory is one row of floats: its mail, which begins with its state, and then its time. */
typedef struct {
    int state_width, mail_width, time_column, width;
} tg_memory_shape;

typedef struct {
    tg_model_settings settings;
    tg_memory_shape memory;
    tg_net net;
    tg_tensor edge_features; /* once a layer has asked for them */
} tg_model;

typedef struct {
    void (*build)(tg_model *model);
    const char *fanout; /* the defaults */
    tg_sampling sampling;
    int batch_size;
} tg_model_kind;

/* In the same order; the names end with NULL. */
extern const char *const tg_model_names[];
extern const tg_model_kind *const tg_model_kinds[];

/* Builds the graph in zeroed memory. */
void tg_model_build(tg_model *model, const tg_model_kind *kind, const tg_model_settings *settings);
