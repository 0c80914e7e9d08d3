/* The one lookup for every choice made by name. Case, '-' and '_' don't count. */
#pragma once

#include "base/status.h"

bool tg_names_equal(const char *a, const char *b);

/* Whichever of `names` (NULL-terminated) is a likely meaning of a mistyped `name`, or NULL. */
const char *tg_names_nearest(const char *const *names, const char *name);

/* Finds `name` among `names` (NULL-terminated), also with a library's suffix (LRUCache) or as a synonym
 * (swish). The failure begins with `what`, and lists the choices and the nearest one. */
tg_status tg_names_find(const char *const *names, const char *name, const char *what, int *index);

/* Writes `names` (NULL-terminated) into `text`, as many as fit. */
void tg_names_join(const char *const *names, const char *separator, char *text, size_t size);
