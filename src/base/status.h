/* How functions fail: they return a status and leave a message, which the library's caller gets. */
#pragma once

#include <stdarg.h>

#include "base/types.h"
#include "tgpipe.h"

typedef tgpipe_status tg_status;
#define TG_OK TGPIPE_OK
#define TG_FAILED TGPIPE_FAILED
#define TG_BAD_INPUT TGPIPE_BAD_INPUT
#define TG_STOPPED TGPIPE_STOPPED

enum { TG_MESSAGE_SIZE = 2048 };

typedef struct {
    char text[TG_MESSAGE_SIZE];
} tg_line;

/* Formats text for the user, as every message and note is. In `format`, a name in braces is an option, as in
 * "lower {lr}" or "{%s}", and is spelled as the client's users write it. Control characters but newline
 * become
 * '?', so that text from a user's file can't drive their terminal. */
tg_line tg_line_of(const char *format, ...) TG_PRINTF(1, 2);
tg_line tg_line_format(const char *format, va_list arguments) TG_PRINTF(1, 0);

/* Spells the options of one of our own texts that is to be an argument of a message. */
tg_line tg_spell_options(const char *text);

/* Replaces this thread's message. The arguments may include tg_message() itself. */
void tg_message_set(const char *format, ...) TG_PRINTF(1, 2);

/* The cause of this thread's latest failure. */
const char *tg_message(void);

/* Sets the message and gives `status`. A macro, so that static analysis sees which status that is. */
#define tg_fail(status, ...) (tg_message_set(__VA_ARGS__), (status))

/* Gives the client's log one line. */
void tg_log(tgpipe_log_level level, const char *format, ...) TG_PRINTF(2, 3);
#define tg_note(...) tg_log(TGPIPE_LOG_NOTE, __VA_ARGS__)
