#include "comm/cores.h"

#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With OMP_PROC_BIND the runtime has narrowed this thread to one place; the places tell what it had. */
static cpu_set_t own_mask(void)
{
    cpu_set_t mask;
    CPU_ZERO(&mask);
    sched_getaffinity(0, sizeof mask, &mask);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int cpus[CPU_SETSIZE];
        const int count = omp_get_place_num_procs(place);
        if (count > CPU_SETSIZE) continue;
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < count; i++) CPU_SET(cpus[i], &mask);
    }
    return mask;
}

/* The cores' worth of time that a container's quota allows all its processes, or 0 without one. */
static double quota(void)
{
    char text[64] = "", *end = text;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file) return 0;
    const double allowed = fgets(text, sizeof text, file) ? strtod(text, &end) : 0;
    fclose(file);
    const double period = allowed > 0 ? strtod(end, NULL) : 0;
    return period > 0 ? allowed / period : 0;
}

static void write_list(const cpu_set_t *mask, char *text, size_t size)
{
    size_t used = 0;
    for (int first = 0, last; first < CPU_SETSIZE && used < size; first = last + 1) {
        last = first;
        if (!CPU_ISSET(first, mask)) continue;
        while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, mask)) last++;
        used += (size_t)snprintf(text + used, size - used, "%s%d", used ? "," : "", first);
        if (last > first && used < size) used += (size_t)snprintf(text + used, size - used, "-%d", last);
    }
}

tg_cores tg_cores_find(const tg_comm *comm)
{
    const cpu_set_t mine = own_mask();
    cpu_set_t *all = calloc((size_t)comm->host_size, sizeof *all);
    if (!all) {
        tg_comm_fail(comm, tg_fail(TG_FAILED, "out of memory"));
        return (tg_cores){.allowed = 1, .fair = 1};
    }
    tg_comm_gather_host(comm, &mine, sizeof mine, all);

    double share = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        int sharers = 0;
        for (int rank = 0; rank < comm->host_size; rank++) sharers += CPU_ISSET(cpu, &all[rank]) != 0;
        if (CPU_ISSET(cpu, &mine)) share += 1.0 / sharers;
    }
    free(all);
    const double limit = quota() / comm->host_size;
    if (limit > 0 && limit < share) share = limit;

    tg_cores cores = {.allowed = CPU_COUNT(&mine), .fair = (int)tg_max(1, (int64_t)(share + 1e-6))};
    write_list(&mine, cores.list, sizeof cores.list);
    return cores;
}
