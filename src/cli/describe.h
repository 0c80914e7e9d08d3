/* What the files of `tgpipe describe` share: the graph as people read it, and its two formats. */
#pragma once

#include "predict/instance.h"

typedef enum { TG_VIEW_ALL, TG_VIEW_OPS, TG_VIEW_MODULES } tg_view;

typedef struct {
    char text[2 * TG_NAME_SIZE];
} tg_label;

typedef struct {
    int module;
    int64_t parameters; /* in those of its operands that no earlier op has */
    int64_t bytes;      /* of the scratch arrays that it is the first to write */
} tg_op_account;

/* What a job would build, without its weights or its events. */
typedef struct {
    tg_data data; /* split */
    tg_model *model;
    tg_capacity capacity;
    int ranks;
} tg_outline;

typedef struct {
    const tg_outline *outline;
    const tg_net *net;
    tg_view view;
    int op_count; /* that are shown */
    tg_op_account ops[TG_MAX_OPS];
    tg_label modules[TG_MAX_OPS];
    int module_count;
    bool used[TG_MAX_ARRAYS], written[TG_MAX_ARRAYS]; /* by an op that is shown */
} tg_description;

/* Fills zeroed memory. With `forward` it leaves out the ops that only training runs. */
void tg_description_fill(tg_description *d, const tg_outline *outline, tg_view view, bool forward);

const char *tg_describe_phase(const tg_description *d, int op);
tg_label tg_describe_dim(int dim);
tg_label tg_describe_array(const tg_description *d, int array);
tg_label tg_describe_shape(tg_tensor view);
int64_t tg_describe_bytes(const tg_description *d, int array);

/* The checkpoint's weights that lie in a view. */
int64_t tg_describe_parameters(const tg_description *d, tg_tensor view);

/* Whether an op leaves something that an operand of a later one sees. */
bool tg_describe_feeds(const tg_description *d, int op, tg_tensor operand);

/* What the ranks hold split by owner. The exchange takes a step's rows from it, or to it. */
typedef struct {
    const char *name;
    const char *rows; /* what it has one for */
    int64_t count;
    int columns; /* of floats; 0 if the job has no such store */
} tg_described_store;

enum { TG_STORES = 3, TG_NO_STORE = -1 };
tg_described_store tg_describe_store(const tg_description *d, int store);
int tg_describe_store_of(const tg_description *d, int array);

void tg_describe_as_table(const tg_description *d);

/* Returns how many edges it drew. */
int tg_describe_as_mermaid(const tg_description *d);
