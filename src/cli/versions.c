/* tgpipe --version */
#include "cli/about.h"

#include "comm/library.h"
#include "cpu/library.h"
#include "cuda/module.h"
#include "io/hdf5/library.h"

static void print_cuda(void)
{
    tg_cuda_versions found;
    if (tg_cuda_find_versions(&found)) {
        printf("CUDA   none: %s\nNCCL   none\n", tg_message());
        return;
    }
    printf("CUDA   %d.%d, ", found.runtime / 1000, found.runtime % 1000 / 10);
    if (found.driver)
        printf("with a driver for %d.%d\n", found.driver / 1000, found.driver % 1000 / 10);
    else
        puts("without a driver on this host");
    if (found.nccl)
        printf("NCCL   %d.%d.%d\n", found.nccl / 10000, found.nccl / 100 % 100, found.nccl % 100);
    else
        puts("NCCL   none");
}

void tg_print_versions(void)
{
    char mpi[128];
    tg_comm_library(mpi, sizeof mpi);
    printf("tgpipe %s\nMPI    %s\nHDF5   %s\nBLAS   %s\n", TG_VERSION, mpi, tg_io_version().text,
           tg_cpu_blas());
    print_cuda();
}
