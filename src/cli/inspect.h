/* What `tgpipe inspect` can describe. Each prints to standard output: for people, or as one JSON object. */
#pragma once

#include "base/status.h"

tg_status tg_inspect_dataset(const char *path, bool json);
