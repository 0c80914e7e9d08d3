#include "cli/launch.h"

#include <mpi.h>
#include <stdlib.h>

#include "base/status.h"

static int environment_number(const char *name)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* Whether a launcher left MPI the means to find the other ranks. */
static bool launched(void)
{
    static const char *const signs[] = {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK",          "PMI_RANK", "PMI_FD",
                                        "PALS_RANKID",          "MV2_COMM_WORLD_RANK"};
    for (int i = 0; i < TG_COUNT(signs); i++)
        if (getenv(signs[i])) return true;
    return false;
}

int tg_launch_count(void)
{
    static const char *const counts[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (int i = 0; i < TG_COUNT(counts); i++)
        if (getenv(counts[i])) return environment_number(counts[i]);
    return 0;
}

int tg_launch_rank(void)
{
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (int i = 0; i < TG_COUNT(ranks); i++)
        if (getenv(ranks[i])) return environment_number(ranks[i]);
    return 0;
}

tg_status tg_launch_begin(const void **mpi_comm)
{
    static MPI_Comm world;
    int level = 0, size = 1;
    *mpi_comm = NULL;
    if (launched()) { /* other threads never call MPI, so the level that it provides makes no difference */
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
        world = MPI_COMM_WORLD;
        *mpi_comm = (const void *)&world;
        MPI_Comm_size(world, &size);
    }
    if (size > 1 || tg_launch_count() <= 1) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "%d tasks were started, but each is alone in its MPI job; use `srun --mpi=pmix`, or the "
                   "mpirun of the MPI that tgpipe was built with",
                   tg_launch_count());
}

void tg_launch_end(void)
{
    if (launched()) MPI_Finalize();
}
