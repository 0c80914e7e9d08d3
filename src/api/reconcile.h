/* Matches the options of a call with those of the run that it goes on with. Not collective; all ranks get the
 * same status. */
#pragma once

#include "api/options.h"
#include "io/run/recovery.h"

/* Resolves the options, with notes unless `quietly`. If `from` has a checkpoint they take over what that run
 * has chosen, and are refused if they would make another run. They borrow from `from` and from `room`. */
tg_status tg_options_reconcile(tg_options *options, const tg_recovery *from, bool quietly,
                               tg_short_text *room, const tg_comm *comm);
