#pragma once

/* The BLAS that this process has loaded, as far as it can tell. */
const char *tg_cpu_blas(void);
