/* The CUDA backend is a module that is loaded at run time, so one install also runs where there is no driver.
 * This is all that the program knows of it. */
#pragma once

#include "nn/backend.h"

typedef enum { TG_TRANSPORT_AUTO, TG_TRANSPORT_NCCL, TG_TRANSPORT_MPI } tg_transport;

typedef struct {
    bool tf32;
    tg_transport transport;
} tg_cuda_settings;

typedef struct {
    /* The module calls back into the program and shares its structs, so the two must be of one build. */
    const char *version;
    size_t op_size, backend_size;

    /* Whether this rank sees a GPU. */
    tg_status (*probe)(void);

    /* Collective, with an agreed status. Pins this rank to a GPU. `comm` is borrowed. Destroy `*backend`,
     * unless it is NULL, whatever the status. */
    tg_status (*create)(tg_backend **backend, const tg_cuda_settings *settings, const tg_comm *comm);
} tg_cuda_module;

/* Loads the module, for good, and probes. It is looked for at TGPIPE_CUDA_MODULE, beside the program, and in
 * ../lib/tgpipe from there. After a failure, `*driver` tells whether this host has a driver at all. */
tg_status tg_cuda_load(const tg_cuda_module **module, bool *driver);

/* As CUDA and NCCL number them; 0 for a driver or an NCCL that isn't there. */
typedef struct {
    int runtime, driver, nccl;
} tg_cuda_versions;

/* Loads the module, also where there is no driver, and asks it. */
tg_status tg_cuda_find_versions(tg_cuda_versions *versions);
