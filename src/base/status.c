#include "base/status.h"

#include <string.h>

#include "base/call.h"

static _Thread_local tg_line message;

tg_line tg_spell_options(const char *text)
{
    const bool dashed = tg_call_current()->client.dashed_options;
    tg_line line = {""};
    for (size_t used = 0; *text && used < sizeof line.text;) {
        const int name = *text == '{' ? (int)strspn(text + 1, "abcdefghijklmnopqrstuvwxyz-%") : 0;
        const bool is_option = name && text[1 + name] == '}';
        const int plain = is_option ? 0 : 1 + (int)strcspn(text + 1, "{");
        char *to = line.text + used;
        used += (size_t)(is_option ? snprintf(to, sizeof line.text - used, dashed ? "--%.*s" : "`%.*s`", name,
                                              text + 1)
                                   : snprintf(to, sizeof line.text - used, "%.*s", plain, text));
        text += is_option ? name + 2 : plain;
    }
    return line;
}

tg_line tg_line_format(const char *format, va_list arguments)
{
    tg_line line;
    vsnprintf(line.text, sizeof line.text, tg_spell_options(format).text, arguments);
    for (char *c = line.text; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\n') || *c == '\x7f') *c = '?';
    return line;
}

tg_line tg_line_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const tg_line line = tg_line_format(format, arguments);
    va_end(arguments);
    return line;
}

void tg_message_set(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const tg_line line = tg_line_format(format, arguments);
    va_end(arguments);
    message = line;
}

const char *tg_message(void)
{
    return message.text;
}

void tg_log(tgpipe_log_level level, const char *format, ...)
{
    const tgpipe_client *client = &tg_call_current()->client;
    if (!client->log) return;
    va_list arguments;
    va_start(arguments, format);
    const tg_line line = tg_line_format(format, arguments);
    va_end(arguments);
    client->log(client->user, level, line.text);
}
