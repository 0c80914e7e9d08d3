#include "cpu/cpu.h"

#include <assert.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/names.h"
#include "base/system.h"
#include "cpu/contention.h"
#include "cpu/kernel.h"
#include "graph/sampler.h"
#include "nn/optimizer.h"
#include "nn/scalar.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

enum { SAMPLE_CHUNK = 64 };

typedef struct {
    tg_backend backend;
    const tg_kernel_table *kernels;
    int threads; /* the most */
    tg_contention contention;
    tg_arena arena;
    tg_share *shares; /* two sets: ops take turns, and clear the other */
    int64_t ops_run;
    float *scratch, *shared;
    int64_t scratch_floats, shared_floats; /* the first per thread */
} cpu_backend;

int64_t tg_kernel_scratch(const tg_op *op)
{
    const tg_tensor first = op->operand[0];
    switch (op->kind) {
    case TG_OP_WEIGHT_GRAD: return (int64_t)first.rows * first.columns;
    case TG_OP_ENCODE:
    case TG_OP_ENCODE_GRAD: return 6 * (int64_t)first.columns;
    case TG_OP_COLUMN_SUM:
    case TG_OP_ACTIVATE:
    case TG_OP_ACTIVATE_GRAD:
    case TG_OP_GAT_ATTEND:
    case TG_OP_NORM:
    case TG_OP_NORM_GRAD:
    case TG_OP_SCORE_GRAD:
    case TG_OP_LOSS: return 2 * (int64_t)first.columns + TG_UNITS_PER_DRAW;
    case TG_OP_LENGTH: return TG_LENGTH_PARTS;
    default: return 0;
    }
}

/* For a product's packed weights. */
int64_t tg_kernel_shared(const tg_op *op)
{
    const tg_product_args *a = &op->product;
    if (op->kind != TG_OP_PRODUCT || (int64_t)a->weight.rows * a->weight.columns > TG_MOST_TILED_WEIGHTS)
        return 0;
    return tg_round_up(a->y.columns / op->heads, TG_LINE_FLOATS) * a->x.columns;
}

static tg_status prepare(tg_backend *backend, const tg_op *ops, int count)
{
    cpu_backend *cpu = (cpu_backend *)backend;
    for (int i = 0; i < count; i++) {
        cpu->scratch_floats =
            tg_max(cpu->scratch_floats, tg_round_up(tg_kernel_scratch(&ops[i]), TG_LINE_FLOATS));
        cpu->shared_floats = tg_max(cpu->shared_floats, tg_kernel_shared(&ops[i]));
    }
    tg_arena_release(&cpu->arena);
    cpu->shares = tg_arena_take(&cpu->arena, 2 * (int64_t)cpu->threads, sizeof *cpu->shares);
    cpu->shared = tg_arena_take(&cpu->arena, cpu->shared_floats, sizeof(float));
    cpu->scratch = tg_arena_take(&cpu->arena, cpu->scratch_floats * cpu->threads, sizeof(float));
    return tg_arena_status(&cpu->arena, "the threads' partial sums");
}

/* Adam's moments decay through the denormal range, where some processors are a hundred times slower. Returns
 * the mode to restore. */
static unsigned flush_denormals(void)
{
#ifdef __x86_64__
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return mode;
#else
    return 0;
#endif
}

static void restore_denormals(unsigned mode)
{
#ifdef __x86_64__
    _mm_setcsr(mode);
#else
    (void)mode;
#endif
}

static tg_share *shares_for(const cpu_backend *cpu, int op)
{
    return cpu->shares + (cpu->ops_run + op) % 2 * cpu->threads;
}

static void run_ops(const cpu_backend *cpu, const tg_op *ops, int count)
{
    tg_team team = {omp_get_thread_num(), omp_get_num_threads(), cpu->threads, cpu->scratch,
                    cpu->scratch_floats,  cpu->shared,           NULL};
    const unsigned mode = flush_denormals();
    for (int i = 0; i < count; i++) {
        assert(tg_kernel_scratch(&ops[i]) <= cpu->scratch_floats &&
               tg_kernel_shared(&ops[i]) <= cpu->shared_floats);
        if (i) {
#pragma omp barrier
        }
        team.shares = shares_for(cpu, i);
        TG_EACH_PART (part, &team)
            atomic_store_explicit(&shares_for(cpu, i + 1)[part].taken, 0, memory_order_relaxed);
        cpu->kernels->of[ops[i].kind](&ops[i], &team);
    }
    restore_denormals(mode);
}

static void run_on_team(cpu_backend *cpu, const tg_op *ops, int count)
{
    const double began = tg_seconds();
    double running = INFINITY;
#pragma omp parallel num_threads(cpu->backend.active_threads) reduction(min : running)
    {
        const double before = tg_thread_seconds();
        run_ops(cpu, ops, count);
        running = tg_thread_seconds() - before;
    }
    const double now = tg_seconds();
    tg_contention_note(&cpu->contention, now, now - began, running, tg_preemptions);
}

static void run(tg_backend *backend, const tg_op *ops, int count)
{
    cpu_backend *cpu = (cpu_backend *)backend;
    if (cpu->threads > 1) {
        run_on_team(cpu, ops, count);
        backend->active_threads = cpu->contention.threads;
    } else {
#pragma omp parallel num_threads(1) /* so that the kernels' barriers aren't those of a caller's team */
        run_ops(cpu, ops, count);
    }
    cpu->ops_run += count;
}

static void move(tg_backend *backend, const tg_op *op)
{
    run(backend, op, 1);
}

static void sample(tg_backend *backend, const tg_sample_job *job)
{
#pragma omp parallel for schedule(dynamic, SAMPLE_CHUNK) num_threads(backend->active_threads)
    for (tg_row root = 0; root < job->count; root++) tg_sample_root(job, root);
}

static void rank(tg_backend *backend, const tg_rank_job *job)
{
#pragma omp parallel for schedule(static) num_threads(backend->active_threads)
    for (tg_row query = 0; query < job->queries; query++) tg_rank_query(job, query);
}

static void copy(tg_backend *backend, tg_queue queue, void *to, const void *from, size_t bytes)
{
    (void)backend, (void)queue;
    memcpy(to, from, bytes);
}

static tg_fence mark(tg_backend *backend, tg_queue queue)
{
    (void)backend;
    return (tg_fence){.queue = queue};
}

static bool reached(tg_backend *backend, tg_fence fence)
{
    (void)backend, (void)fence;
    return true;
}

static void follow(tg_backend *backend, tg_queue queue, tg_fence fence)
{
    (void)backend, (void)queue, (void)fence;
}

static tg_status status_of(tg_backend *backend)
{
    (void)backend;
    return TG_OK;
}

static void destroy(tg_backend *backend)
{
    tg_arena_release(&((cpu_backend *)backend)->arena);
    free(backend);
}

/* Login and compute nodes differ, so the choice is made here and not by the build. */
static tg_status choose_kernels(bool baseline, const tg_kernel_table **kernels, const char **name)
{
#ifdef __x86_64__
    static const char *const names[] = {"avx512", "avx2", "baseline", NULL};
    static const tg_kernel_table *const tables[] = {&tg_kernels_avx512, &tg_kernels_avx2,
                                                    &tg_kernels_baseline};
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    const int best = avx512 ? 0 : avx2 ? 1 : 2;
#else
    static const char *const names[] = {"baseline", NULL};
    static const tg_kernel_table *const tables[] = {&tg_kernels_baseline};
    const int best = 0;
#endif
    int chosen = best;
    const char *wanted = baseline ? "baseline" : getenv("TGPIPE_CPU_ISA");
    if (wanted && *wanted && tg_names_find(names, wanted, "TGPIPE_CPU_ISA", &chosen)) return TG_BAD_INPUT;
    if (chosen < best)
        return tg_fail(TG_BAD_INPUT, "TGPIPE_CPU_ISA: this processor has no %s", names[chosen]);
    *kernels = tables[chosen];
    *name = names[chosen];
    return TG_OK;
}

tg_status tg_cpu_create(tg_backend **backend, int threads, bool baseline)
{
    const tg_kernel_table *kernels = NULL;
    const char *isa = NULL;
    const tg_status status = choose_kernels(baseline, &kernels, &isa);
    if (status) return status;
    cpu_backend *cpu = malloc(sizeof *cpu);
    if (!cpu) return tg_fail(TG_FAILED, "out of memory");
    *cpu = (cpu_backend){.backend = {.name = "cpu",
                                     .host_threads = threads,
                                     .active_threads = threads,
                                     .memory = {tg_host_allocator, tg_host_allocator, tg_host_allocator},

                                     .prepare = prepare,
                                     .run = run,
                                     .replay = run,
                                     .move = move,
                                     .sample = sample,
                                     .rank = rank,
                                     .copy = copy,
                                     .mark = mark,
                                     .reached = reached,
                                     .follow = follow,
                                     .status = status_of,
                                     .destroy = destroy},
                         .kernels = kernels,
                         .threads = threads,
                         .contention = tg_contention_of(threads)};
    snprintf(cpu->backend.description, sizeof cpu->backend.description, "%d CPU thread%s (%s)", threads,
             threads == 1 ? "" : "s", isa);

    *backend = &cpu->backend;
    return prepare(*backend, NULL, 0);
}
