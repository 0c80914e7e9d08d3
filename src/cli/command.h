/* A command and its option table, from which come parsing, help and config files. */
#pragma once

#include <stdio.h>

#include "comm/comm.h"

typedef enum {
    TG_OPTION_SWITCH,  /* bool */
    TG_OPTION_INTEGER, /* int64_t, from `least` to `most` */
    TG_OPTION_REAL,    /* double, from `least` to `most` */
    TG_OPTION_TEXT,    /* const char * */
    TG_OPTION_CHOICE,  /* int: an index into `choices` */
    TG_OPTION_CONFIG   /* const char *: a file of more options, which the command line overrides */
} tg_option_type;

typedef struct {
    const char *name;  /* "epochs" for --epochs; NULL for an operand, which is required text */
    const char *value; /* what help calls the value, "N"; choices list themselves */
    tg_option_type type;
    size_t offset;        /* of its field in the command's settings, which start zeroed */
    const char *fallback; /* the default as a user would type it, or NULL */
    const char *help;
    double least, most;
    const char *const *choices; /* NULL-terminated */
    char letter;                /* 'o' for -o */
    bool required;
    bool negative_if_absent; /* a number for which 0 has a meaning is -1 when it isn't given */
} tg_option;

typedef struct tg_command {
    const char *name, *summary;
    const tg_option *options;
    int option_count;
    size_t settings_size;
    bool parallel; /* else rank 0 runs it alone */
    tg_status (*run)(const void *settings, tg_comm *comm);
} tg_command;

extern const tg_command tg_import_command, tg_generate_command, tg_inspect_command, tg_partition_command,
    tg_train_command, tg_selftest_command;

/* A command's settings, and the storage that their text points into. */
typedef struct {
    void *settings;
    char *config_text;
    bool wants_help;
} tg_arguments;

/* Parses the words after the command's name. Destroy `arguments` whatever the status. */
tg_status tg_arguments_parse(tg_arguments *arguments, const tg_command *command, int count,
                             char *const *words);
void tg_arguments_destroy(tg_arguments *arguments);

void tg_command_print_help(const tg_command *command, FILE *out);
