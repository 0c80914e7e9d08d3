/* --protocol: the conventions of other systems, so that figures can be compared with theirs. */
#pragma once

#include "comm/comm.h"
#include "train/settings.h"

typedef enum { TG_PROTOCOL_MSPIPE, TG_PROTOCOL_TGL, TG_PROTOCOL_DYGLIB } tg_protocol;
extern const char *const tg_protocol_names[];

/* Before the model's defaults: sets those flags that weren't given, of the ones that the model has. */
void tg_protocol_choose(tg_train_settings *settings, bool encodes_time);

/* After them: scales the rate, and says what is in force unless `comm` is NULL. */
void tg_protocol_finish(tg_train_settings *settings, int ranks, const tg_comm *comm);

/* For finished settings that resume a run, which has that `rate`. It holds if other ranks would have given
 * it. */
void tg_protocol_keep_rate(tg_train_settings *settings, double rate, const tg_comm *comm);
