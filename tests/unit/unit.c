#include "unit.h"

#include <math.h>
#include <stdlib.h>

#include "base/names.h"
#include "base/random.h"
#include "cli/launch.h"

enum { SKIPPED = 77 };

static void print_line(void *unused, tgpipe_log_level level, const char *line)
{
    (void)unused, (void)level;
    fprintf(stderr, "%s\n", line);
}

void unit_begin(unit_job *job, int argc, char **argv)
{
    *job = (unit_job){.settings = {.device = TG_DEVICE_CPU, .threads = 1},
                      .threading = tg_cpu_threading_begin()};
    tg_call_begin(&job->call, &(tgpipe_client){.log = print_line});
    const void *mpi_comm = NULL;
    tg_status status = tg_launch_begin(&mpi_comm);
    if (!status) status = tg_comm_create(&job->comm, mpi_comm);
    job->comm.timeout = 60;
    if (!status && argc > 1)
        status = tg_names_find(tg_device_names, argv[1], "device", &job->settings.device);
    if (!status && argc > 2)
        status = tg_names_find(tg_precision_names, argv[2], "precision", &job->settings.precision);
    if (status) {
        tg_note("%s", tg_message());
        exit(EXIT_FAILURE);
    }

    /* A rank that went on to its next test would leave the others waiting. */
    if (job->comm.size > 1) setenv("CMOCKA_TEST_ABORT", "1", 1);
    if (!tg_device_open(&job->backend, &job->settings, &job->comm)) return;
    tg_comm_note(&job->comm, "%s", tg_message());
    unit_end(job, 0);
    exit(job->settings.device == TG_DEVICE_CUDA ? SKIPPED : EXIT_FAILURE);
}

int unit_end(unit_job *job, int failures)
{
    if (job->backend) job->backend->destroy(job->backend);
    tg_comm_destroy(&job->comm);
    tg_launch_end();
    tg_cpu_threading_end(job->threading);
    return tg_call_end(&job->call, TG_OK) || failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

void assert_ok(tg_status status)
{
    if (status) fail_msg("%s", tg_message());
}

void assert_near(double found, double expected, double tolerance, const char *what)
{
    if (!(fabs(found - expected) <= tolerance))
        fail_msg("%s is %.12g, and not within %.3g of %.12g", what, found, tolerance, expected);
}

void *unit_take(tg_arena *arena, int64_t count, size_t item_size)
{
    void *memory = tg_arena_take(arena, count, item_size);
    if (!memory) abort();
    return memory;
}

int64_t unit_below(uint64_t seed, int64_t i, int64_t bound)
{
    return (int64_t)(tg_mix_pair(seed, (uint64_t)i) % (uint64_t)bound);
}
