/* Tables that describe a struct of settings. Parsing, help, config files, the manual page and the settings
 * that a run records all come from them. */
#pragma once

#include "base/arena.h"

/* Those that tgpipe_option_type has too are in its order. */
typedef enum {
    TG_OPTION_SWITCH,  /* bool */
    TG_OPTION_INTEGER, /* int64_t, from `least` to `most` */
    TG_OPTION_REAL,    /* double, from `least` to `most` */
    TG_OPTION_TEXT,    /* const char * */
    TG_OPTION_PATH,    /* const char *: a file or folder, which is recorded as an absolute path */
    TG_OPTION_LIST,   /* const char *const *: NULL-terminated, a text for each time it is given; unrecorded */
    TG_OPTION_CHOICE, /* int: an index into `choices` */
    TG_OPTION_CONFIG, /* const char *: a file of more options, which the command line overrides */
    TG_OPTION_GROUP   /* a struct, whose options are those of `group` */
} tg_option_type;

/* What an option has to do with a run's result. */
typedef enum {
    TG_UNRECORDED, /* nothing */
    TG_DEFINING,   /* it is recorded, and a run that goes on must have the same */
    TG_ADJUSTABLE  /* it is recorded, and may change when a run goes on */
} tg_option_role;

enum { TG_AUTO = -2 };

typedef struct tg_option_group tg_option_group;

typedef struct {
    const char *name; /* "epochs" for --epochs; NULL for an operand: text, required unless `value` is in [] */
    const char *value; /* what help calls the value, "N"; choices list themselves */
    tg_option_type type;
    size_t offset;        /* of its field in the settings, which start zeroed */
    const char *fallback; /* the default as a user would type it, or NULL */
    const char *help;
    double least, most;
    const char *const *choices; /* NULL-terminated */
    const char *alias;          /* another name for it */
    char letter;                /* 'o' for -o */
    bool required;
    bool negative_if_absent; /* a number or choice for which 0 has a meaning is -1 when it isn't given */
    bool automatic;          /* a number that may also be given, and is recorded, as "auto": TG_AUTO */
    tg_option_role role;
    const tg_option_group *group;
    const char *heading; /* the title of the innermost group that has one; set by tg_options_flatten */
} tg_option;

struct tg_option_group {
    const char *title; /* or NULL */
    const tg_option *options;
    int count;
};

/* Options without groups, whose offsets all count from the outermost struct. */
enum { TG_MAX_OPTIONS = 128 };
typedef struct {
    tg_option options[TG_MAX_OPTIONS];
    int count;
} tg_option_list;

void tg_options_flatten(tg_option_list *list, const tg_option *options, int count);

/* Sets the option's field from `text`, which a text field borrows. Without text it takes its default. */
tg_status tg_option_assign(const tg_option *option, const char *text, void *settings);

/* Whether the field is as it is when an option without a default isn't given. */
bool tg_option_is_absent(const tg_option *option, const void *settings);

/* Whether the field is as it is when the option isn't given. */
bool tg_option_is_default(const tg_option *option, const void *settings);

/* Gives every option of `group` its default. */
void tg_options_default(const tg_option_group *group, void *settings);

/* The index of the option with that name, alias or letter. The message of a failure names the likeliest one,
 * and if there is none the index is -1. */
tg_status tg_options_find(const tg_option_list *list, const char *name, int *index);

/* Adds a text to an option that is a list. */
tg_status tg_option_append(const tg_option *option, const char *text, void *settings, tg_arena *arena);

/* Gives every option of `group` its value among `given`, a list as tgpipe.h describes it, or else its
 * default. Text fields point at copies in `arena`. */
tg_status tg_options_parse(const tg_option_group *group, const char *const *given, void *settings,
                           tg_arena *arena);
