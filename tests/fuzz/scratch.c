#include "tests/fuzz/scratch.h"

#include <stdio.h>
#include <stdlib.h>

const char *scratch_file(const char *name, const void *data, size_t size)
{
    FILE *file = fopen(name, "wbe");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file)) abort();
    return name;
}
