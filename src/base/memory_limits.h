/* The limits on this process's memory: the host's, and those of its cgroup and of the groups above that, in
 * version 1 or 2. Each includes the swap space that it allows. TGPIPE_PROC names a folder to read in place of
 * /proc. */
#pragma once

#include "base/types.h"

enum { TG_MOST_MEMORY_LIMITS = 8 };

typedef struct {
    double bytes;
    uint64_t group; /* the same in all processes of the host that share the limit */
    char text[256]; /* "the host has 23.5 GiB" */
} tg_memory_limit;

typedef struct {
    tg_memory_limit at[TG_MOST_MEMORY_LIMITS];
    int count; /* what can't be read is no limit */
} tg_memory_limits;

tg_memory_limits tg_memory_limits_find(void);

/* The memory that this process has touched, without the pages of files, which the kernel can drop. */
double tg_memory_in_use(void);
