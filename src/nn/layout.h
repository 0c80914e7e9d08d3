/* The rule by which arrays lie on the ranks.
 *
 * Ports and weights declare their layouts, and a result takes that of what it is made from. No op talks to
 * another rank, so one whose operands are split in two ways, or that makes a replicated array out of a rank's
 * own rows, would give a result that depends on the number of ranks. */
#pragma once

#include "base/status.h"
#include "nn/net.h"

const char *tg_layout_name(tg_layout layout);

/* Gives the results of the ops from `first` on their layouts, or fails and names the op. Among `gradients`, a
 * sum over a rank's rows is allowed, and is a partial sum. */
tg_status tg_layouts_settle(tg_net *net, int first, bool gradients);
