/* Open addressing with linear probing. A text of under 8 bytes is its own key, so that finding it touches one
 * cache line; a longer one's key is a hash, and the text is compared too. */
#include "io/text/dictionary.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/text.h"

typedef struct tg_dictionary_slot {
    uint64_t key; /* never zero in a slot that is taken */
    int32_t code;
} slot;

enum { FIRST_SLOTS = 16 };
static const uint64_t hashed_mark = (uint64_t)1 << 63;

static uint64_t key_of(const char *text)
{
    uint64_t key = 1;
    size_t length = 0;
    for (; text[length]; length++) {
        if (length % 7 == 0 && length) key = tg_mix(key);
        key = (key << 8 | key >> 56) ^ (unsigned char)text[length];
    }
    return length < 8 ? key : key | hashed_mark;
}

/* The slot that holds `text`, or the free one where it belongs. With NULL for `text`, always a free one. */
static slot *probe(const tg_dictionary *dictionary, uint64_t key, const char *text)
{
    const uint64_t mask = (uint64_t)dictionary->slot_count - 1;
    for (uint64_t at = tg_mix(key);; at++) {
        slot *candidate = &dictionary->slots[at & mask];
        if (!candidate->key) return candidate;
        if (candidate->key != key || !text) continue;
        if (!(key & hashed_mark) || !strcmp(text, tg_dictionary_text(dictionary, candidate->code)))
            return candidate;
    }
}

static tg_status out_of_memory(const tg_dictionary *dictionary)
{
    return tg_fail(TG_FAILED, "not enough memory for more than %s distinct ids",
                   tg_count_text(dictionary->count).text);
}

/* Slots are in the allocator's huge pages, without which every search misses the TLB too. */
static void free_slots(slot *slots, int64_t count)
{
    if (slots) tg_host_allocator.give_back(NULL, slots, (size_t)count * sizeof *slots);
}

static tg_status grow_slots(tg_dictionary *dictionary)
{
    const int64_t old_count = dictionary->slot_count, new_count = tg_max(FIRST_SLOTS, 2 * old_count);
    size_t *starts = realloc(dictionary->starts, (size_t)new_count / 2 * sizeof *starts);
    if (!starts) return out_of_memory(dictionary);
    dictionary->starts = starts;
    slot *old = dictionary->slots, *slots = tg_host_allocator.take(NULL, (size_t)new_count * sizeof *slots);
    if (!slots) return out_of_memory(dictionary);
    dictionary->slots = slots;
    dictionary->slot_count = new_count;
    for (int64_t i = 0; i < old_count; i++)
        if (old[i].key) *probe(dictionary, old[i].key, NULL) = old[i];
    free_slots(old, old_count);
    return TG_OK;
}

static tg_status keep_text(tg_dictionary *dictionary, const char *text)
{
    if (dictionary->count == INT32_MAX)
        return tg_fail(TG_BAD_INPUT, "there are more than %s distinct ids", tg_count_text(INT32_MAX).text);
    const size_t size = strlen(text) + 1, needed = dictionary->pool_used + size;
    if (needed > dictionary->pool_size) {
        char *pool = realloc(dictionary->pool, 2 * needed);
        if (!pool) return out_of_memory(dictionary);
        dictionary->pool = pool;
        dictionary->pool_size = 2 * needed;
    }
    memcpy(dictionary->pool + dictionary->pool_used, text, size);
    dictionary->starts[dictionary->count] = dictionary->pool_used;
    dictionary->pool_used = needed;
    return TG_OK;
}

tg_status tg_dictionary_add(tg_dictionary *dictionary, const char *text, int32_t *code)
{
    tg_status status = dictionary->count < dictionary->slot_count / 2 ? TG_OK : grow_slots(dictionary);
    if (status) return status;
    const uint64_t key = key_of(text);
    slot *place = probe(dictionary, key, text);
    if (!place->key) {
        status = keep_text(dictionary, text);
        if (!status) *place = (slot){key, dictionary->count++};
    }
    *code = place->code;
    return status;
}

int32_t tg_dictionary_find(const tg_dictionary *dictionary, const char *text)
{
    const slot *place = dictionary->count ? probe(dictionary, key_of(text), text) : NULL;
    return place && place->key ? place->code : -1;
}

void tg_dictionary_prefetch(const tg_dictionary *dictionary, const char *text)
{
    if (dictionary->slots)
        __builtin_prefetch(&dictionary->slots[tg_mix(key_of(text)) & ((uint64_t)dictionary->slot_count - 1)]);
}

const char *tg_dictionary_text(const tg_dictionary *dictionary, int32_t code)
{
    return dictionary->pool + dictionary->starts[code];
}

tg_status tg_dictionary_extend(tg_dictionary *dictionary, const tg_dictionary *from)
{
    tg_status status = TG_OK;
    for (int32_t i = dictionary->count, code = 0; !status && i < from->count; i++)
        status = tg_dictionary_add(dictionary, tg_dictionary_text(from, i), &code);
    return status;
}

const char **tg_dictionary_list(const tg_dictionary *dictionary, tg_arena *arena)
{
    const char **texts = tg_arena_take(arena, dictionary->count, sizeof *texts);
    for (int32_t code = 0; texts && code < dictionary->count; code++)
        texts[code] = tg_dictionary_text(dictionary, code);
    return texts;
}

void tg_dictionary_destroy(tg_dictionary *dictionary)
{
    free_slots(dictionary->slots, dictionary->slot_count);
    free(dictionary->starts);
    free(dictionary->pool);
    *dictionary = (tg_dictionary){0};
}
