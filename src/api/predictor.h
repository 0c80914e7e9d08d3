/* The handle of a predictor. api/queries.c has what it can be asked. */
#pragma once

#include "api/context.h"
#include "api/trained_run.h"
#include "predict/predictor.h"

struct tgpipe_predictor {
    const tgpipe_context *context;
    tg_comm comm;   /* the context's, with its timeout */
    tg_arena arena; /* of its options */
    tg_trained_run run;
    tg_increment_settings increments;
    tg_predictor core;
    tg_event latest_added;   /* where the events of the latest add begin; 0 before one */
    tgpipe_result *stand_in; /* an untrained run, if it was opened on a data set */
};

/* Begins a call on a predictor. Refuses one that is NULL, and then no scope has begun. */
tg_status tg_predictor_call_begin(tg_scope *scope, const tgpipe_predictor *predictor);
