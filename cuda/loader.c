#include "cuda/module.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/call.h"
#include "base/files.h"
#include "base/system.h"

static const tg_cuda_host host = {tg_message_set,     tg_log,
                                  tg_spell_options,   tg_seconds,
                                  tg_call_block,      tg_call_unblock,
                                  tg_comm_agree,      tg_comm_fail,
                                  tg_comm_idle,       tg_comm_broadcast,
                                  tg_comm_gather_all, tg_comm_gather_host,
                                  tg_comm_max,        tg_op_results};

/* The file that holds this code. The loader has no name for a program's. */
static bool find_own_file(tg_path *path)
{
    Dl_info info;
    struct link_map *map = NULL;
    const bool shared = dladdr1(&host, &info, (void **)&map, RTLD_DL_LINKMAP) && *map->l_name;
    return realpath(shared ? map->l_name : "/proc/self/exe", path->text);
}

static tg_status find_module(tg_path *path)
{
    static const char *const places[] = {"", "../lib/tgpipe/"};
    tg_path own;
    const char *folder = find_own_file(&own) ? dirname(own.text) : NULL;
    for (int i = 0; folder && i < TG_COUNT(places); i++)
        if (!tg_path_format(path, "%s/%stgpipe_cuda.so", folder, places[i]) && !access(path->text, F_OK))
            return TG_OK;
    return tg_fail(TG_FAILED, "this tgpipe was built without CUDA; build it again where CMake finds nvcc");
}

static const char *named_module(void)
{
    const char *named = getenv("TGPIPE_CUDA_MODULE");
    return named && *named ? named : NULL;
}

static tg_status load_symbol(tg_path *path, const char *name, void **symbol)
{
    const char *named = named_module();
    const tg_status status = named ? tg_path_format(path, "%s", named) : find_module(path);
    if (status) return status;
    void *library = dlopen(path->text, RTLD_NOW | RTLD_LOCAL);
    *symbol = library ? dlsym(library, name) : NULL;
    if (*symbol) return TG_OK;
    return tg_fail(TG_FAILED,
                   "cannot load the CUDA backend: %s; are the CUDA and NCCL libraries on LD_LIBRARY_PATH?",
                   dlerror());
}

tg_status tg_cuda_find_versions(tg_cuda_versions *versions)
{
    tg_path path;
    void (*get)(tg_cuda_versions *) = NULL;
    const tg_status status = load_symbol(&path, "tg_cuda_get_versions", (void **)&get);
    if (!status) get(versions);
    return status;
}

tg_status tg_cuda_load(const tg_cuda_module **module, bool *driver)
{
    /* The driver comes first, so that a host without one doesn't load hundreds of megabytes of cuBLAS. */
    *driver = named_module() || dlopen("libcuda.so.1", RTLD_LAZY);
    if (!*driver) return tg_fail(TG_FAILED, "there is no NVIDIA driver (no libcuda.so.1)");

    tg_path path;
    void *symbol = NULL;
    const tg_status status = load_symbol(&path, "tg_cuda", &symbol);
    if (status) return status;
    *module = symbol;
    if (strcmp((*module)->version, TG_VERSION) != 0 || (*module)->op_size != sizeof(tg_op) ||
        (*module)->backend_size != sizeof(tg_backend))
        return tg_fail(TG_FAILED, "%s is from another build of tgpipe", path.text);
    return (*module)->probe(&host);
}
