/* How functions fail: they return a status and leave a message, which `main` prints once. */
#pragma once

#include "base/types.h"

/* The values are the program's exit statuses. TG_STOPPED is a run that ended early, and can be resumed. */
typedef enum { TG_OK = 0, TG_FAILED = 1, TG_BAD_INPUT = 2, TG_STOPPED = 75 } tg_status;

enum { TG_MESSAGE_SIZE = 2048 };

/* Replaces this thread's message. Control characters but newline become '?', so that text from a user's file
 * can't drive their terminal. The arguments may include tg_message() itself. */
void tg_message_set(const char *format, ...) TG_PRINTF(1, 2);

/* The cause of this thread's latest failure. */
const char *tg_message(void);

/* Sets the message and gives `status`. A macro, so that static analysis sees which status that is. */
#define tg_fail(status, ...) (tg_message_set(__VA_ARGS__), (status))

/* Prints one line to standard error. */
void tg_note(const char *format, ...) TG_PRINTF(1, 2);
