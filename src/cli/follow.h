/* tgpipe predict --follow */
#pragma once

#include "cli/client.h"

/* Adds the event on each line of standard input, and prints its answer. A line that is refused is reported
 * and left out, and the status is then TGPIPE_BAD_INPUT at the end. */
tgpipe_status tg_follow(const tg_invocation *invocation, tgpipe_predictor *predictor);
