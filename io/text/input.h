/* A file or standard input as UTF-8, whatever its compression and encoding. Read once, front to back. */
#pragma once

#include "base/status.h"

typedef struct tg_input tg_input;

/* `path` is "-" for standard input. `encoding` is a name of iconv's, or NULL for UTF-8, Latin-1, or that of a
 * byte order mark. Close `*opened` whatever the status. */
tg_status tg_input_open(tg_input **opened, const char *path, const char *encoding);

/* A table in memory, as the CSV that it would be saved as: with a header, commas and decimal points. `read`
 * is as tg_input_read. */
typedef struct {
    tg_status (*read)(void *context, char *text, size_t size, size_t *count);
    const char *(*type_of)(const void *context, int column); /* as a format of Arrow's */
    void *context;
} tg_text_source;

/* The same for a source, which is borrowed, under a name for messages. */
tg_status tg_input_open_source(tg_input **opened, const tg_text_source *source, const char *name);

/* Accepts NULL. */
void tg_input_close(tg_input *input);

/* For messages: the path, with the member's name for an archive. */
const char *tg_input_name(const tg_input *input);

enum { TG_LONGEST_CHARACTER = 4 };

/* Reads some text into `size` bytes, which is at least TG_LONGEST_CHARACTER. `*count` is zero at the end. All
 * good text comes before a failure, whose message leaves the place to the caller. */
tg_status tg_input_read(tg_input *input, char *text, size_t size, size_t *count);
