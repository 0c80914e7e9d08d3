/* A command and its option table, from which come parsing, help and config files. */
#pragma once

#include <stdio.h>

#include "base/files.h"
#include "base/option.h"
#include "cli/client.h"
#include "comm/comm.h"

typedef struct tg_command {
    const char *name, *summary;
    const tg_option *options;
    int option_count;
    const char *const *refused; /* names of options that it takes only to say why not; or NULL */
    size_t settings_size;
    bool parallel; /* else rank 0 runs it alone */
    tg_status (*run)(const void *settings, tg_comm *comm);
    const tg_client_command *client; /* or, the command that this describes */
} tg_command;

extern const tg_command tg_import_command, tg_append_command, tg_checksum_command, tg_generate_command,
    tg_inspect_command, tg_partition_command, tg_describe_command, tg_selftest_command;

/* What a command replaces when it changes the file `path`: a symbolic link stays one. */
tg_path tg_link_target(const char *path);

/* Its options are put in `list`. */
tg_command tg_command_of_client(const tg_client_command *client, tg_option_list *list);

enum { TG_MAX_CONFIGS = 16 };

/* A command's settings, and the storage that their text points into. */
typedef struct tg_arguments {
    const tg_command *command;
    void *settings;
    const char *given[TG_MAX_OPTIONS]; /* each option's text, or NULL */
    char *config_texts[TG_MAX_CONFIGS];
    uint64_t config_digest; /* of all of them */
    tg_arena arena;
    bool wants_help;
} tg_arguments;

/* Parses the words after the command's name. Destroy `arguments` whatever the status. */
tg_status tg_arguments_parse(tg_arguments *arguments, const tg_command *command, int count,
                             char *const *words);
void tg_arguments_destroy(tg_arguments *arguments);

/* Collective. Runs a command that has a `client`. */
tg_status tg_client_command_run(tg_arguments *arguments, const tgpipe_context *context, const tg_comm *comm);

/* The options that help, the manual page and completions offer. */
void tg_command_offer(const tg_command *command, tg_option_list *list);

/* The heading that begins with an option of that list, or NULL. */
const char *tg_heading_before(const tg_option_list *list, int index);

void tg_command_print_help(const tg_command *command, FILE *out);

/* "tgpipe NAME", its operands and required flags, and "[flags]". */
void tg_command_usage(const tg_command *command, char *text, size_t size);

/* What help shows for an option's value: its choices, its name for the value, or nothing. */
void tg_option_value_text(const tg_option *option, char *text, size_t size);
