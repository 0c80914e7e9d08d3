#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/progress.h"

static _Thread_local char message[TG_MESSAGE_SIZE];

static void format_printable(char text[TG_MESSAGE_SIZE], const char *format, va_list arguments)
{
    vsnprintf(text, TG_MESSAGE_SIZE, format, arguments);
    for (char *c = text; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\n') || *c == '\x7f') *c = '?';
}

void tg_message_set(const char *format, ...)
{
    char text[TG_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_printable(text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

const char *tg_message(void)
{
    return message;
}

void tg_note(const char *format, ...)
{
    char text[TG_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_printable(text, format, arguments);
    va_end(arguments);
    tg_progress_clear();
    fprintf(stderr, "%s\n", text);
}
