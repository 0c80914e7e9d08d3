/* What `tgpipe inspect` can describe. Each prints to standard output: for people, or as one JSON object. */
#pragma once

#include "base/status.h"

tg_status tg_inspect_dataset(const char *path, bool json);
tg_status tg_inspect_results(const char *path, bool json);      /* a run folder, summary.json or results.h5 */
tg_status tg_inspect_runs(const char *const *paths, bool json); /* NULL-terminated */
tg_status tg_inspect_checkpoint(const char *path, bool json);
tg_status tg_inspect_scores(const char *path, bool json);
tg_status tg_inspect_embeddings(const char *path, bool json);
tg_status tg_inspect_partition(const char *path, bool json);
