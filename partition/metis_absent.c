/* Takes the place of metis.c in a build without the library. */
#include "partition/placers.h"

tg_status tg_place_metis(tg_placing *placing)
{
    (void)placing;
    return tg_fail(TG_BAD_INPUT,
                   "this tgpipe was built without METIS; use fennel, or install libmetis-dev and "
                   "configure again with -DTGPIPE_METIS=ON");
}
