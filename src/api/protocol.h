/* The option `protocol`: the conventions of the models' papers and of other systems, so that metrics can be
 * compared with theirs. Every protocol reads raw times and features, cuts batches anywhere and keeps
 * colliding negatives. */
#pragma once

#include "api/options.h"

typedef enum { TG_PROTOCOL_PLAIN, TG_PROTOCOL_MSPIPE, TG_PROTOCOL_TGL, TG_PROTOCOL_DYGLIB } tg_protocol;
extern const char *const tg_protocol_names[];

/* Before the model's defaults: sets the options that weren't given, whether or not the model has a use for
 * them, for a job on `ranks` ranks. */
void tg_protocol_choose(tg_options *options, int ranks);

/* What the rate is multiplied by, be it given or not. */
double tg_protocol_rate_factor(const tg_options *options, int ranks);

/* For resolved options: says what is in force. */
void tg_protocol_announce(const tg_options *options, const tg_comm *comm);

/* For options with a scaled rate that resume a run, which has `rate`. That holds if other ranks would have
 * given it. */
void tg_protocol_keep_rate(tg_options *options, double rate, const tg_comm *comm);
