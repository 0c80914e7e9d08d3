/* The BLAS and the OpenMP runtime, which the library shares with its caller. */
#pragma once

/* The name and configuration of the BLAS. */
const char *tg_cpu_blas(void);

/* This thread's OpenMP settings, as the caller had them. */
typedef struct {
    int dynamic, threads;
} tg_cpu_threading;

/* Put around work on the CPU. The backend divides products among its own team, so meanwhile BLAS must start
 * no threads. OpenBLAS has one setting for the process, which is restored when the last thread's work ends.
 */
tg_cpu_threading tg_cpu_threading_begin(void);
void tg_cpu_threading_end(tg_cpu_threading before);
