/* The CPU backend: fused OpenMP kernels in the widest vector code that the processor has. Products with
 * small weights, and those weights' gradients, are taken in register tiles; the others go to BLAS. */
#pragma once

#include "nn/backend.h"

/* TGPIPE_CPU_ISA=avx512|avx2|baseline overrides the choice of vector code, and `baseline` overrides both. */
tg_status tg_cpu_create(tg_backend **backend, int threads, bool baseline);
