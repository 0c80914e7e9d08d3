/* Runs one case of a module, which it loads as tgpipe loads its backend: emulator_case MODULE CASE [BUG] */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: %s MODULE CASE [BUG]\n", argv[0]);
        return 2;
    }
    void *module = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    void *symbol = module ? dlsym(module, argv[2]) : NULL;
    if (!symbol) {
        fprintf(stderr, "%s\n", dlerror());
        return 2;
    }
    void (*run)(const char *bug);
    memcpy(&run, &symbol, sizeof run);

    const bool parallel = strncmp(argv[2], "nccl", 4) == 0;
    if (parallel) MPI_Init(NULL, NULL);
    run(argc > 3 ? argv[3] : "");
    if (parallel) MPI_Finalize();
    return 0;
}
