/* The arrays of a program that have a meaning for users, by name: weights as in a checkpoint, the results of
 * ops, and the gradient of either as NAME.grad. */
#pragma once

#include "nn/program.h"

typedef struct {
    char name[TG_NAME_SIZE + 16];
    tg_tensor view;    /* of an array of the net; for a weight's gradient, of the weight's */
    bool of_gradients; /* it lies in the row of all gradients */
    bool partial;      /* every rank has all of its elements, and their values are the sums over the ranks */
    int period, used;  /* of every `period` columns, those after the first `used` are padding */
} tg_listing;

enum { TG_MAX_LISTINGS = TG_MAX_ARRAYS + 2 * TG_MAX_WEIGHTS };

typedef struct {
    tg_listing entries[TG_MAX_LISTINGS];
    const char *names[TG_MAX_LISTINGS + 1]; /* NULL-terminated */
    int count;
} tg_catalogue;

/* Fills a zeroed catalogue. */
void tg_catalogue_list(tg_catalogue *catalogue, const tg_net *net);
