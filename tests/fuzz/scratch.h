/* What the fuzzers share: libFuzzer's entry, and files for their inputs. */
#pragma once

#include "base/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writes the file `name` in the working folder, and returns that name. */
const char *scratch_file(const char *name, const void *data, size_t size);
