#include "cpu/library.h"

#include <cblas.h>
#include <omp.h>
#include <pthread.h>

const char *tg_cpu_blas(void)
{
#ifdef TG_HAVE_OPENBLAS
    return openblas_get_config();
#else
    return TG_BLAS_VENDOR;
#endif
}

/* Counts the threads that need a serial BLAS. */
static void count_users(int change)
{
#ifdef TG_HAVE_OPENBLAS
    static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
    static int users, threads_before;
    pthread_mutex_lock(&guard);
    if (!users) threads_before = openblas_get_num_threads();
    users += change;
    if (users == change || !users) openblas_set_num_threads(users ? 1 : threads_before);
    pthread_mutex_unlock(&guard);
#else
    (void)change;
#endif
}

tg_cpu_threading tg_cpu_threading_begin(void)
{
    const tg_cpu_threading before = {omp_get_dynamic(), omp_get_max_threads()};
    count_users(1);
    omp_set_dynamic(0);
    omp_set_num_threads(1);
    return before;
}

void tg_cpu_threading_end(tg_cpu_threading before)
{
    count_users(-1);
    omp_set_dynamic(before.dynamic);
    omp_set_num_threads(before.threads);
}
