#pragma once

#include <stddef.h>

/* The name and version of the MPI that this process has loaded. It needn't have been started. */
void tg_comm_library(char *text, size_t size);
