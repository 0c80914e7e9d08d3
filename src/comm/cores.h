/* How many cores a rank may count on. */
#pragma once

#include "comm/comm.h"

typedef struct {
    int allowed;   /* by this rank's affinity mask */
    int fair;      /* its share of them, where other ranks of the host may use them too; at least 1 */
    char list[64]; /* as "0-3,8", cut short if need be */
} tg_cores;

/* Collective. */
tg_cores tg_cores_find(const tg_comm *comm);
