/* NumPy's header: a magic word, a version, a length, and a dictionary in Python's notation. */
#include "io/text/array.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* What follows 'key': in the dictionary, or "". */
static const char *value_of(const char *dictionary, const char *key)
{
    const char *found = strstr(dictionary, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

/* As in <f4: the byte order, the kind and the size. */
static tg_status read_type(const char *type, tg_array_form *form)
{
    const size_t length = strcspn(type, "'\"\n");
    const bool plain = length == 3 && strchr("<>|", type[0]) && strchr("fiub", type[1]) &&
                       strchr(type[1] == 'f' ? "248" : "1248", type[2]);
    if (!plain)
        return tg_fail(TG_BAD_INPUT,
                       "its type is '%.*s', and not one of plain numbers; save it .astype('float32')",
                       (int)tg_min((int64_t)length, 20), type);
    form->big_endian = type[0] == '>';
    form->kind = type[1] == 'f' ? TG_NUMBER_FLOAT : type[1] == 'i' ? TG_NUMBER_SIGNED : TG_NUMBER_UNSIGNED;
    form->bytes = type[2] - '0';
    return TG_OK;
}

static bool read_shape(const char *text, tg_array_form *form)
{
    if (*text++ != '(') return false;
    for (; isdigit((unsigned char)*text); form->rank++) {
        char *end = NULL;
        const int64_t extent = strtoll(text, &end, 10);
        if (form->rank < 2) form->extents[form->rank] = extent;
        text = end + strspn(end, "L, ");
    }
    return *text == ')';
}

tg_status tg_npy_describe(const char *head, size_t size, tg_array_form *form)
{
    enum { VERSION_AT = 6, LENGTH_AT = 8, SHORTEST = 12 };
    if (size < SHORTEST) return tg_fail(TG_BAD_INPUT, "the file is cut short");
    const int length_bytes = head[VERSION_AT] == 1 ? 2 : 4;
    int64_t length = 0;
    for (int i = length_bytes - 1; i >= 0; i--) length = length << 8 | (unsigned char)head[LENGTH_AT + i];
    const char *dictionary = head + LENGTH_AT + length_bytes, *order = value_of(dictionary, "fortran_order");
    *form = (tg_array_form){.start = LENGTH_AT + length_bytes + length, .end = INT64_MAX};
    if (!read_shape(value_of(dictionary, "shape"), form) || (*order != 'T' && *order != 'F'))
        return tg_fail(TG_BAD_INPUT, "its header is damaged");
    const bool by_columns = *order == 'T' || form->rank == 1;
    form->strides[0] = by_columns ? 1 : form->extents[1];
    form->strides[1] = by_columns ? form->extents[0] : 1;
    return read_type(value_of(dictionary, "descr"), form);
}
