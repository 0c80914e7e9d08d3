/* The handle of a run's or an evaluation's figures. All collective, with an agreed status. */
#pragma once

#include <jansson.h>

#include "api/context.h"
#include "base/files.h"

struct tgpipe_result {
    json_t *object;
    char *text;
    tg_path folder;
    bool owns_folder; /* which is temporary, and goes with it */
};

/* Makes a result of rank 0's `object`, which it borrows. `result` may be NULL, on any ranks. */
tg_status tg_result_create(tgpipe_result **result, const json_t *object, const char *folder,
                           const tg_scope *scope);

/* The same of the summary in a run folder. */
tg_status tg_result_read(tgpipe_result **result, const char *folder, const tg_scope *scope);
