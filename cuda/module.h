/* The CUDA backend is a module that is loaded at run time, so one install also runs where there is no driver.
 * This is all that the library knows of it. */
#pragma once

#include "nn/backend.h"

typedef enum { TG_TRANSPORT_AUTO, TG_TRANSPORT_NCCL, TG_TRANSPORT_MPI } tg_transport;

/* Of the factors of matrix products, whose sums are always in fp32. */
typedef enum { TG_FP32, TG_TF32, TG_BF16 } tg_precision;

typedef struct {
    tg_precision precision;
    tg_transport transport;
} tg_cuda_settings;

/* The library's functions that the module calls. They are lent to it, since libtgpipe exports only tgpipe.h.
 */
typedef struct {
    void (*message_set)(const char *format, ...) TG_PRINTF(1, 2);
    void (*log)(tgpipe_log_level level, const char *format, ...) TG_PRINTF(2, 3);
    tg_line (*spell_options)(const char *text);
    double (*seconds)(void);
    void (*block)(double timeout, const char *what);
    void (*unblock)(void);
    tg_status (*agree)(const tg_comm *comm, tg_status status);
    void (*fail)(const tg_comm *comm, tg_status status);
    bool (*idle)(const tg_comm *comm, double since, const char *what);
    void (*broadcast)(const tg_comm *comm, void *data, size_t bytes, int root);
    void (*gather_all)(const tg_comm *comm, const void *mine, int bytes, void *all);
    void (*gather_host)(const tg_comm *comm, const void *mine, int bytes, void *all);
    double (*max)(const tg_comm *comm, double value);
    int (*op_results)(tg_op_kind kind);
} tg_cuda_host;

typedef struct {
    /* The module shares the library's structs, so the two must be of one build. */
    const char *version;
    size_t op_size, backend_size;

    /* Is called first. Whether this rank sees a GPU. */
    tg_status (*probe)(const tg_cuda_host *host);

    /* Collective, with an agreed status. Pins this rank to a GPU. `comm` is borrowed. Destroy `*backend`,
     * unless it is NULL, whatever the status. */
    tg_status (*create)(tg_backend **backend, const tg_cuda_settings *settings, const tg_comm *comm);
} tg_cuda_module;

/* Loads the module, for good, and probes. It is looked for at TGPIPE_CUDA_MODULE, beside the library or the
 * program that holds it, and in
 * ../lib/tgpipe from there. After a failure, `*driver` tells whether this host has a driver at all. */
tg_status tg_cuda_load(const tg_cuda_module **module, bool *driver);

/* As CUDA and NCCL number them; 0 for a driver or an NCCL that isn't there. */
typedef struct {
    int runtime, driver, nccl;
} tg_cuda_versions;

/* Loads the module, also where there is no driver, and asks it. */
tg_status tg_cuda_find_versions(tg_cuda_versions *versions);
