#include "base/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

tg_short_text tg_count_text(int64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    tg_short_text result = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from > (count < 0) && (length - from) % 3 == 0) result.text[to++] = ',';
        result.text[to++] = digits[from];
    }
    return result;
}

tg_short_text tg_bytes_text(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit + 1 < TG_COUNT(units); unit++) bytes /= 1024;
    tg_short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
    return result;
}

tg_short_text tg_duration_text(double seconds)
{
    const int whole = (int)lround(fmin(seconds, 1e9));
    tg_short_text result;
    if (whole < 60)
        snprintf(result.text, sizeof result.text, "%d s", whole);
    else if (whole < 3600)
        snprintf(result.text, sizeof result.text, "%d min %02d s", whole / 60, whole % 60);
    else
        snprintf(result.text, sizeof result.text, "%d h %02d min", whole / 3600, whole / 60 % 60);
    return result;
}

tg_short_text tg_real_text(double value)
{
    tg_short_text result;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (strtod(result.text, NULL) == value) break;
    }
    return result;
}
