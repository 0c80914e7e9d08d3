#include "io/text/id.h"

#include <stdio.h>
#include <stdlib.h>

#include "io/text/values.h"

enum { MOST_DIGITS = 18 };

static int32_t find_respelled(const tg_dictionary *ids, const char *id)
{
    const size_t digits = strspn(id, "0123456789");
    int64_t number = 0;
    if (!digits || digits > MOST_DIGITS || (*id == '0' && digits > 1)) return -1;
    char other[MOST_DIGITS + sizeof "9.0"];
    if (!id[digits]) {
        memcpy(mempcpy(other, id, digits), ".0", sizeof ".0");
        const int32_t code = tg_dictionary_find(ids, other);
        if (code >= 0 || digits < sizeof "10000" || strspn(id + 1, "0") != digits - 1) return code;
        snprintf(other, sizeof other, "%ce+%02d", *id, (int)digits - 1);
        return tg_dictionary_find(ids, other);
    }
    if ((id[digits] != '.' && strncmp(id + digits, "e+", 2) != 0) || !tg_parse_index(id, &number)) return -1;
    snprintf(other, sizeof other, "%lld", (long long)number);
    return tg_dictionary_find(ids, other);
}

int32_t tg_id_find(const tg_dictionary *ids, const char *id)
{
    const int32_t code = tg_dictionary_find(ids, id);
    return code >= 0 ? code : find_respelled(ids, id);
}

tg_status tg_id_add(tg_dictionary *ids, const char *id, int32_t *code)
{
    *code = tg_id_find(ids, id);
    return *code >= 0 ? TG_OK : tg_dictionary_add(ids, id, code);
}

bool tg_id_has_lost_digits(const char *id)
{
    enum { LEAST_EXPONENT = 11 };
    const char *exponent = *id && (id[1] == '.' || id[1] == ',') ? strstr(id, "E+") : NULL;
    return exponent && tg_is_number(id) && strtol(exponent + 1, NULL, 10) >= LEAST_EXPONENT;
}
