/* What the program says of itself, on standard output. The manual page and the completions are made of the
 * commands' option tables. */
#pragma once

#include "cli/command.h"

typedef struct {
    const tg_command *const *at;
    int count;
} tg_commands;

void tg_print_versions(void);
void tg_print_manual(tg_commands commands); /* in roff */
tg_status tg_print_completion(tg_commands commands, const char *shell);
