/* The layers that models are put together from. Each names its weights as a checkpoint does. */
#pragma once

#include "models/model.h"

extern const tg_model_kind tg_tgn;

/* ---- The memory ---- */

/* s~ for every pair: a GRU cell on [mail, time encoding] and the stored state. Gives the model a memory. */
tg_tensor tg_layer_gru_updater(tg_model *model);

/* Writes the memory of the step's endpoints from s~. Call it before anything that the write doesn't need. */
void tg_layer_write_memory(tg_model *model, tg_tensor state);

/* Adds each pair's node features to its row, projected unless they are as wide. */
void tg_layer_add_node_features(tg_model *model, tg_tensor rows);

/* ---- Embeddings and scores ---- */

/* Layer number `layer` of temporal attention, from the rows of one level to those of the level before. */
tg_tensor tg_layer_attention(tg_model *model, int layer, tg_tensor rows);

/* Ends the model: Out(ReLU(Source z_u + Destination z_v)) for each event and candidate. */
void tg_layer_link_score(tg_model *model, tg_tensor embeddings);

/* ---- Parts of layers ---- */

typedef struct {
    tg_tensor weight, bias;
} tg_affine;

/* The weights NAME.weight and NAME.bias of a Linear layer, and of the time encoding. */
tg_affine tg_weights_linear(tg_model *model, const char *name, int inputs, int outputs);
tg_affine tg_weights_time(tg_model *model);

/* One named matrix, or a vector if it has no `rows`. */
tg_tensor tg_weights_named(tg_model *model, const char *name, int rows, int columns, tg_start start,
                           int fan_in);

tg_tensor tg_input_map(tg_model *model, int map);

/* Left out on data without them. */
tg_tensor tg_input_edge_features(tg_model *model);

/* Per node, on data that has them. */
tg_tensor tg_input_node_features(tg_model *model);
