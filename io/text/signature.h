/* The forms of file that are refused by their names. */
#pragma once

#include <stddef.h>

/* What a file that begins so is, and what to do about it, as the words after "it is"; or NULL. */
const char *tg_signature_name(const char *start, size_t size);

extern const char tg_packed_twice[];
