/* tgpipe_train, whose run by epochs is also the first share of a stream. */
#pragma once

#include "api/options.h"
#include "io/text/import.h"

typedef struct {
    tg_options options;
    tg_import_settings reading; /* of data that is not yet a data set */
} tg_train_options;
extern const tg_option_group tg_train_call_table;

/* Collective, with an agreed status. The options have an `output`, and are not yet resolved. It trains on the
 * events of `share` alone, unless that is NULL. `reading` is NULL if none of its options was given. */
tg_status tg_train_by_epochs(const tg_options *options, const tgpipe_table *data,
                             const tg_import_settings *reading, const tg_split *share, const tg_comm *comm);
