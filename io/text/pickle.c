#include "io/text/pickle.h"

#include <string.h>

enum { GLOBAL = 'c', BININT = 'J', PASSED_OVER = TG_PICKLE_OTHER + 1 };

/* The opcodes of protocols 2 to 5 that torch.save uses. An opcode has an argument of `bytes`, which if
 * `counted` is the length of a further one. */
static const struct {
    unsigned char token, bytes;
    bool counted;
} opcodes[256] = {
    ['X'] = {TG_PICKLE_TEXT, 4, true},     /* BINUNICODE */
    [0x8c] = {TG_PICKLE_TEXT, 1, true},    /* SHORT_BINUNICODE */
    ['U'] = {TG_PICKLE_TEXT, 1, true},     /* SHORT_BINSTRING */
    ['K'] = {TG_PICKLE_INTEGER, 1, false}, /* BININT1 */
    ['M'] = {TG_PICKLE_INTEGER, 2, false}, /* BININT2 */
    [BININT] = {TG_PICKLE_INTEGER, 4, false},
    [0x8a] = {TG_PICKLE_INTEGER, 1, true},       /* LONG1 */
    ['t'] = {TG_PICKLE_TUPLE, 0, false},         /* TUPLE */
    [')'] = {TG_PICKLE_TUPLE, 0, false},         /* EMPTY_TUPLE */
    [0x85] = {TG_PICKLE_TUPLE, 0, false},        /* TUPLE1 */
    [0x86] = {TG_PICKLE_TUPLE, 0, false},        /* TUPLE2 */
    [0x87] = {TG_PICKLE_TUPLE, 0, false},        /* TUPLE3 */
    ['Q'] = {TG_PICKLE_PERSISTENT_ID, 0, false}, /* BINPERSID */
    ['R'] = {TG_PICKLE_CALL, 0, false},          /* REDUCE */
    ['.'] = {TG_PICKLE_STOP, 0, false},          /* STOP */
    ['N'] = {TG_PICKLE_OTHER, 0, false},         /* NONE */
    [0x88] = {TG_PICKLE_OTHER, 0, false},        /* NEWTRUE */
    [0x89] = {TG_PICKLE_OTHER, 0, false},        /* NEWFALSE */
    ['}'] = {TG_PICKLE_OTHER, 0, false},         /* EMPTY_DICT */
    [']'] = {TG_PICKLE_OTHER, 0, false},         /* EMPTY_LIST */
    ['a'] = {TG_PICKLE_OTHER, 0, false},         /* APPEND */
    ['e'] = {TG_PICKLE_OTHER, 0, false},         /* APPENDS */
    ['s'] = {TG_PICKLE_OTHER, 0, false},         /* SETITEM */
    ['u'] = {TG_PICKLE_OTHER, 0, false},         /* SETITEMS */
    ['h'] = {TG_PICKLE_OTHER, 1, false},         /* BINGET */
    ['('] = {PASSED_OVER, 0, false},             /* MARK */
    ['q'] = {PASSED_OVER, 1, false},             /* BINPUT */
    [0x80] = {PASSED_OVER, 1, false},            /* PROTO */
    [0x93] = {PASSED_OVER, 0, false},            /* STACK_GLOBAL */
    [0x94] = {PASSED_OVER, 0, false},            /* MEMOIZE */
    [0x95] = {PASSED_OVER, 8, false},            /* FRAME */
};

static uint64_t little_endian(const char *bytes, int64_t count)
{
    uint64_t value = 0;
    while (count--) value = value << 8 | (unsigned char)bytes[count];
    return value;
}

static int64_t signed_integer(const char *bytes, int64_t count)
{
    return count > 8 || (count && (bytes[count - 1] & 0x80)) ? -1 : (int64_t)little_endian(bytes, count);
}

static void keep_text(tg_pickle *pickle, const char *text, int64_t length)
{
    const size_t kept = (size_t)tg_min(length, sizeof pickle->text - 1);
    memcpy(pickle->text, text, kept);
    pickle->text[kept] = '\0';
}

/* A global is two lines. */
static int take_line(tg_pickle *pickle)
{
    const char *end = memchr(pickle->next, '\n', (size_t)(pickle->end - pickle->next));
    if (!end) return TG_PICKLE_BROKEN;
    keep_text(pickle, pickle->next, end - pickle->next);
    pickle->next = end + 1;
    pickle->in_global = !pickle->in_global;
    return TG_PICKLE_TEXT;
}

static int take_opcode(tg_pickle *pickle)
{
    if (pickle->in_global) return take_line(pickle);
    if (pickle->next == pickle->end) return TG_PICKLE_BROKEN;
    const unsigned char code = (unsigned char)*pickle->next++;
    if (code == GLOBAL) return take_line(pickle);
    const char *argument = pickle->next;
    int64_t length = opcodes[code].bytes;
    if (opcodes[code].counted && length <= pickle->end - argument) {
        argument += length;
        length = (int64_t)little_endian(pickle->next, length);
    }
    if (length > pickle->end - argument) return TG_PICKLE_BROKEN;
    pickle->next = argument + length;
    if (opcodes[code].token == TG_PICKLE_TEXT) keep_text(pickle, argument, length);
    if (opcodes[code].token == TG_PICKLE_INTEGER)
        pickle->integer = opcodes[code].counted || code == BININT ? signed_integer(argument, length)
                                                                  : (int64_t)little_endian(argument, length);
    return opcodes[code].token;
}

tg_pickle_token tg_pickle_next(tg_pickle *pickle)
{
    int token = PASSED_OVER;
    while (token == PASSED_OVER) token = take_opcode(pickle);
    if (token == TG_PICKLE_BROKEN) pickle->next = pickle->end;
    return pickle->token = (tg_pickle_token)token;
}

tg_pickle_token tg_pickle_finish(tg_pickle *pickle)
{
    for (;;) {
        const tg_pickle_token previous = pickle->token, token = tg_pickle_next(pickle);
        if (token == TG_PICKLE_BROKEN) return token;
        if (token == TG_PICKLE_STOP) return previous;
    }
}
