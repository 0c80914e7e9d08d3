/* Gives each distinct text a code, counting from 0. `tg_dictionary dictionary = {0}` is an empty one. */
#pragma once

#include "base/arena.h"

typedef struct {
    int32_t count;
    struct tg_dictionary_slot *slots;
    int64_t slot_count; /* a power of two, and at least twice `count` */
    size_t *starts;     /* of each code's text in `pool` */
    char *pool;
    size_t pool_used, pool_size;
} tg_dictionary;

/* Gives the code of `text`, which is copied if it is new. */
tg_status tg_dictionary_add(tg_dictionary *dictionary, const char *text, int32_t *code);

/* Adds the texts of `from` that come after as many as it has. */
tg_status tg_dictionary_extend(tg_dictionary *dictionary, const tg_dictionary *from);

/* The code of `text`, or -1. */
int32_t tg_dictionary_find(const tg_dictionary *dictionary, const char *text);

/* Starts to bring into the cache what a search for `text` will need. */
void tg_dictionary_prefetch(const tg_dictionary *dictionary, const char *text);

/* Borrowed until the next addition. */
const char *tg_dictionary_text(const tg_dictionary *dictionary, int32_t code);

/* The same for all codes, as a list in `arena`; or NULL. */
const char **tg_dictionary_list(const tg_dictionary *dictionary, tg_arena *arena);

void tg_dictionary_destroy(tg_dictionary *dictionary);
