/* Settings as a run records them: a JSON object under the names of the options, with '_' for '-'. */
#pragma once

#include <jansson.h>

#include "base/option.h"
#include "base/text.h"

tg_short_text tg_record_key(const tg_option *option);

/* The options of `group` that have a role. One that is absent is null. */
json_t *tg_record_settings(const tg_option_group *group, const void *settings);

/* The reverse: sets every option that has a role, to its default where `record` is from a release that lacked
 * it. Text fields borrow from `record`, whose numbers for them become text. */
tg_status tg_record_apply(json_t *record, const tg_option_group *group, void *settings);

/* The same for one option, if it has no default in its table and wasn't given. */
tg_status tg_record_fill(json_t *record, const tg_option *option, void *settings);

/* A recorded option as a message has it: "{dim} 8", "{directed}" or "no {window}". */
tg_line tg_record_describe(const char *name, const json_t *value);
