#include "cpu/library.h"

#include <cblas.h>

const char *tg_cpu_blas(void)
{
#ifdef TG_HAVE_OPENBLAS
    return openblas_get_config();
#else
    return TG_BLAS_VENDOR;
#endif
}
