/* bench_blas THREADS LARGEST: the best rate that the linked BLAS's sgemm reaches on square matrices of up to
 * that size, with each operand transposed or not. Prints one JSON object. */
#include <cblas.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/system.h"
#include "cpu/library.h"

enum { SIZES = 3, MATRICES = 3, FORMS = 3, TRIALS = 2, MOST = 1 << 14 };

/* Either each of many callers multiplies its own matrices, as tgpipe's threads do, or the BLAS divides one
 * product among its own threads. */
typedef struct {
    int callers, blas_threads;
} division;

static void give_blas(int threads)
{
    omp_set_num_threads(threads);
#ifdef TG_HAVE_OPENBLAS
    openblas_set_num_threads(threads);
#endif
}

/* Returns FLOPs a second. Every trial is as much work as one product of the largest size, for each thread. */
static double trial(float *const *matrices, division how, int size, int largest, int form)
{
    const int repeats = how.blas_threads * (int)pow((double)largest / size, 3);
    const int64_t items = (int64_t)largest * largest;
    give_blas(how.blas_threads);
    const double began = tg_seconds();
#pragma omp parallel for num_threads(how.callers) if (how.callers > 1)
    for (int caller = 0; caller < how.callers; caller++)
        for (int i = 0; i < repeats; i++)
            cblas_sgemm(CblasRowMajor, form == 1 ? CblasTrans : CblasNoTrans,
                        form == 2 ? CblasTrans : CblasNoTrans, size, size, size, 1, matrices[caller], size,
                        matrices[caller] + items, size, 0, matrices[caller] + 2 * items, size);
    return 2 * pow(size, 3) * repeats * how.callers / (tg_seconds() - began);
}

static void report(float *const *matrices, int threads, int largest)
{
    const division divisions[] = {{threads, 1}, {1, threads}};
    double best = 0;
    int best_size = 0;
    for (int i = 0; i < (threads > 1 ? TG_COUNT(divisions) : 1); i++)
        for (int size = largest; size > largest >> SIZES; size /= 2)
            for (int attempt = 0; attempt < TRIALS * FORMS; attempt++) {
                const double rate = trial(matrices, divisions[i], size, largest, attempt % FORMS);
                if (rate > best) best_size = size;
                best = fmax(best, rate);
            }
    printf("{\"flops_per_second\": %.6g, \"size\": %d, \"library\": \"%s\"}\n", best, best_size,
           tg_cpu_blas());
}

/* Or 0. */
static int count_in(const char *text)
{
    char *end = NULL;
    const long count = strtol(text, &end, 10);
    return *end || count < 1 || count > MOST ? 0 : (int)count;
}

int main(int argc, char **argv)
{
    const int threads = argc == 3 ? count_in(argv[1]) : 0, largest = argc == 3 ? count_in(argv[2]) : 0;
    if (!threads || !largest) {
        fprintf(stderr, "usage: bench_blas THREADS LARGEST, both from 1 to %d\n", MOST);
        return 2;
    }
    const int64_t items = (int64_t)MATRICES * largest * largest;
    tg_arena arena = {0};
    float **matrices = tg_arena_take(&arena, threads, sizeof *matrices);
    for (int i = 0; matrices && i < threads; i++) matrices[i] = tg_arena_take(&arena, items, sizeof(float));
    const tg_status status = tg_arena_status(&arena, "the matrices");
    if (status || !matrices) {
        fprintf(stderr, "%s\n", tg_message());
    } else {
#pragma omp parallel for num_threads(threads)
        for (int i = 0; i < threads; i++)
            for (int64_t k = 0; k < items; k++) matrices[i][k] = (float)(k % 17 - 8) / 8;
        report(matrices, threads, largest);
    }
    tg_arena_release(&arena);
    return status ? 1 : 0;
}
