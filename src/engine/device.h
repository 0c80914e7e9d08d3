/* Picks and opens each rank's backend. */
#pragma once

#include "cuda/module.h"

typedef enum { TG_DEVICE_AUTO, TG_DEVICE_CPU, TG_DEVICE_CUDA } tg_device_choice;

extern const char *const tg_device_names[], *const tg_precision_names[], *const tg_transport_names[];

typedef struct {
    int device, precision, transport; /* each by its list of names */
    int64_t threads;                  /* 0: this rank's share of the cores */
    bool baseline;                    /* the CPU's plainest kernels, which `selftest` compares with */
} tg_device_settings;

/* Collective, with an agreed status. All ranks get the same kind. Destroy `*backend`, unless it is NULL,
 * whatever the status. */
tg_status tg_device_open(tg_backend **backend, const tg_device_settings *settings, const tg_comm *comm);

/* Collective. Notes each rank's host, cores and device. */
void tg_device_list(const tg_backend *backend, const tg_comm *comm);
