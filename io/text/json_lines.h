/* JSON Lines as CSV. The header has the keys of the first records, a nested one as outer.inner, and each line
 * becomes one line. An array of plain values becomes a|b|c. */
#pragma once

#include "io/text/input.h"

typedef struct tg_json_lines tg_json_lines;

/* Whether a text's first line begins as a JSON object does. */
bool tg_json_lines_begin(const char *text);

/* Borrows `input`, and copies the `size` bytes that have been read of it. Close `*opened` whatever the
 * status. */
tg_status tg_json_lines_open(tg_json_lines **opened, tg_input *input, const char *start, size_t size);
void tg_json_lines_close(tg_json_lines *j); /* accepts NULL */

/* As tg_input_read. */
tg_status tg_json_lines_read(tg_json_lines *j, char *text, size_t size, size_t *count);
