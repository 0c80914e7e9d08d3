/* Whether a host has the memory that its ranks are about to touch. Allocating doesn't tell: the kernel grants
 * pages that it lacks, and kills a process once they are touched. */
#pragma once

#include "comm/comm.h"

/* Bytes that this rank will certainly touch, so that only a job that can't run is refused. */
typedef struct {
    double bytes;
    const char *purpose; /* as for tg_arena_status, with what to lower */
} tg_memory_need;

/* Collective, with an agreed status. Adds the needs to the memory in use, for all ranks that share a limit of
 * base/memory_limits.h. A refusal names the largest of them. */
tg_status tg_host_memory_check(const tg_comm *comm, const tg_memory_need *needs, int count);
