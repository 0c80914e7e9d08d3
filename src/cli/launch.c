#include "cli/launch.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/status.h"
#include "comm/library.h"

/* Each takes the names of environment variables, ending with NULL. */
static const char *first_value(const char *const *names)
{
    while (*names && !getenv(*names)) names++;
    return *names ? getenv(*names) : NULL;
}

static int first_number(const char *const *names)
{
    const char *text = first_value(names);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool started_by_mpirun(void)
{
    return first_value(
        NAMES("OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS", "PALS_RANKID", "MV2_COMM_WORLD_RANK"));
}

/* A command typed in `srun -n 4 --pty bash` inherits the variables of a task, and is none. The tasks of a
 * further srun inherit SLURM_PTY_PORT, but not the terminal. */
static bool typed_in_srun_shell(void)
{
    if (!getenv("SLURM_PTY_PORT") || first_number(NAMES("SLURM_TASK_PID")) == getpid() || started_by_mpirun())
        return false;
    const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal >= 0) close(terminal);
    return terminal >= 0;
}

/* Whether a launcher may have left MPI the means to find the other ranks. SLURM's own PMI-1, which Intel MPI
 * and others use, leaves no sign, so under srun they have to try. Open MPI would abort. */
static bool launched(void)
{
    if (typed_in_srun_shell()) return false;
    if (started_by_mpirun() || first_value(NAMES("PMIX_RANK", "PMI_RANK", "PMI_FD", "PMI_PORT"))) return true;
    if (first_number(NAMES("SLURM_STEP_NUM_TASKS")) <= 1) return false;
    char library[64];
    tg_comm_library(library, sizeof library);
    return !strstr(library, "Open MPI");
}

int tg_launch_rank(void)
{
    if (typed_in_srun_shell()) return 0;
    return first_number(NAMES("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "SLURM_PROCID"));
}

/* Hydra's -pmi-port tells only how many share this host. */
int tg_launch_count(void)
{
    if (typed_in_srun_shell()) return 1;
    const int count =
        first_number(NAMES("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_NUM_TASKS"));
    return (int)tg_max(count, first_number(NAMES("PMI_ID")) + 1);
}

tg_status tg_launch_begin(const void **mpi_comm)
{
    static MPI_Comm world;
    int level = 0, size = 1;
    *mpi_comm = NULL;
#ifdef TG_OWN_MPI
    if (tg_launch_count() <= 1) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "this tgpipe is a self-contained wheel, which runs as one rank; for several, "
                   "build it with this site's MPI, by installing it from its source");
#endif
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
    int begun = 0;
    MPI_Initialized(&begun);
    if (begun) MPI_Finalize();
}
