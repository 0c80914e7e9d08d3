/* Python's pickle format as a row of tokens. Nothing is built, looked up or called. */
#pragma once

#include "base/types.h"

typedef enum {
    TG_PICKLE_BROKEN, /* an unknown opcode, or the end of the bytes; it repeats */
    TG_PICKLE_TEXT,   /* a string, or the module or the name of a global */
    TG_PICKLE_INTEGER,
    TG_PICKLE_TUPLE, /* the end of one */
    TG_PICKLE_PERSISTENT_ID,
    TG_PICKLE_CALL,
    TG_PICKLE_STOP,
    TG_PICKLE_OTHER
} tg_pickle_token;

/* Start with `next` and `end` set, and the rest zero. */
typedef struct {
    const char *next, *end;
    tg_pickle_token token; /* the latest, with its value */
    char text[64];         /* cut to fit */
    int64_t integer;       /* -1 if it is negative or beyond 64 bits */
    bool in_global;
} tg_pickle;

/* Passes over marks, frames and the memo. */
tg_pickle_token tg_pickle_next(tg_pickle *pickle);

/* Reads on through the next STOP, and returns the token before it. */
tg_pickle_token tg_pickle_finish(tg_pickle *pickle);
