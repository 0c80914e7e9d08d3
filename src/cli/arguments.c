/* Fills a command's settings from its defaults, config files and the command line. */
#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

enum { MAX_CONFIG_BYTES = 1 << 20 };

typedef struct {
    const tg_command *command;
    tg_option_list list;
    tg_arguments *arguments;
    const char **given; /* the arguments' */
    const char *configs[TG_MAX_CONFIGS];
    int config_count;
} parser;

static tg_status find_option(const parser *p, const char *name, int *index)
{
    const tg_status status = tg_options_find(&p->list, name, index);
    return *index >= 0 ? status
                       : tg_fail(status, "%s; see `tgpipe %s --help`", tg_message(), p->command->name);
}

static tg_status add_config(parser *p, const char *path)
{
    if (p->config_count == TG_MAX_CONFIGS)
        return tg_fail(TG_BAD_INPUT, "--config may be given %d times", TG_MAX_CONFIGS);
    p->configs[p->config_count++] = path;
    return TG_OK;
}

/* Adds to an option that is a list, and does nothing for any other. */
static tg_status collect(const parser *p, int index, const char *text)
{
    const tg_option *option = &p->list.options[index];
    return option->type == TG_OPTION_LIST
               ? tg_option_append(option, text, p->arguments->settings, &p->arguments->arena)
               : TG_OK;
}

/* Takes the flag at words[*at], and its value. */
static tg_status take_flag(parser *p, int count, char *const *words, int *at)
{
    const char *word = words[*at] + (words[*at][1] == '-' ? 2 : 1), *equals = strchr(word, '=');
    char name[80];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    int index = 0;
    const tg_status status = find_option(p, name, &index);
    if (status) return status;
    const tg_option *option = &p->list.options[index];
    if (equals)
        p->given[index] = equals + 1;
    else if (option->type == TG_OPTION_SWITCH)
        p->given[index] = "true";
    else if (*at + 1 < count && strncmp(words[*at + 1], "--", 2) != 0)
        p->given[index] = words[++*at];
    else
        return tg_fail(TG_BAD_INPUT, "--%s needs a value", name);
    return option->type == TG_OPTION_CONFIG ? add_config(p, p->given[index])
                                            : collect(p, index, p->given[index]);
}

static tg_status take_operand(parser *p, const char *word)
{
    for (int i = 0; i < p->list.count; i++) {
        const tg_option *option = &p->list.options[i];
        if (option->name || (p->given[i] && option->type != TG_OPTION_LIST)) continue;
        p->given[i] = word;
        return collect(p, i, word);
    }
    return tg_fail(TG_BAD_INPUT, "unexpected argument '%s'; see `tgpipe %s --help`", word, p->command->name);
}

static tg_status take_words(parser *p, int count, char *const *words)
{
    tg_status status = TG_OK;
    bool flags_ended = false;
    for (int at = 0; !status && at < count; at++) {
        const char *word = words[at];
        if (flags_ended || word[0] != '-' || !word[1])
            status = take_operand(p, word);
        else if (!strcmp(word, "--"))
            flags_ended = true;
        else if (!strcmp(word, "--help") || !strcmp(word, "-h"))
            p->arguments->wants_help = true;
        else
            status = take_flag(p, count, words, &at);
    }
    return status;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text)) text++;
    for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]);) text[--end] = '\0';
    return text;
}

/* Cuts a value free of its quotes, or of a comment after it. */
static const char *config_value(char *text)
{
    char *quote = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
    if (quote) {
        *quote = '\0';
        return text + 1;
    }
    for (char *c = text; *c; c++)
        if (isspace((unsigned char)c[0]) && c[1] == '#') c[1] = '\0';
    return trim(text);
}

/* Takes `name = value`, or a switch's name alone, into `from_file`. */
static tg_status take_config_line(const parser *p, char *line, const char **from_file)
{
    if (!*line || *line == '#') return TG_OK;
    char *equals = strchr(line, '=');
    if (equals) *equals = '\0';
    int index = 0;
    const tg_status status = find_option(p, config_value(line + strspn(line, "-")), &index);
    if (status) return status;
    const tg_option *option = &p->list.options[index];
    if (option->type == TG_OPTION_CONFIG) return tg_fail(TG_BAD_INPUT, "a config file can't name another");
    if (!equals && option->type != TG_OPTION_SWITCH)
        return tg_fail(TG_BAD_INPUT, "write %s = VALUE", option->name ? option->name : option->alias);
    from_file[index] = equals ? config_value(trim(equals + 1)) : "true";
    if (option->type == TG_OPTION_LIST && !p->given[index]) return collect(p, index, from_file[index]);
    return tg_option_assign(option, from_file[index], p->arguments->settings);
}

static tg_status read_config(const char *path, char **text)
{
    FILE *file = fopen(path, "rbe");
    if (!file) return tg_fail(TG_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    *text = calloc(MAX_CONFIG_BYTES + 1, 1);
    const size_t size = *text ? fread(*text, 1, MAX_CONFIG_BYTES, file) : 0;
    tg_status status = TG_OK;
    if (!*text || ferror(file))
        status = tg_fail(TG_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    else if (size == MAX_CONFIG_BYTES || strlen(*text) != size)
        status = tg_fail(TG_BAD_INPUT, "%s is not a config file: that is UTF-8 text of under 1 MiB", path);
    fclose(file);
    return status;
}

/* Fills in what neither the command line nor a later file has given. */
static tg_status take_config(parser *p, const char *path, char **text)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    tg_status status = read_config(path, text);
    if (status) return status;
    char *rest = *text;
    for (const char *c = rest; *c; c++)
        p->arguments->config_digest = tg_mix_pair(p->arguments->config_digest, (unsigned char)*c);
    if (!strncmp(rest, byte_order_mark, strlen(byte_order_mark))) rest += strlen(byte_order_mark);
    const char *from_file[TG_MAX_OPTIONS] = {0}, *line_end = strchr(rest, '\n') ? "\n" : "\r";
    for (int line = 1; rest; line++) {
        status = take_config_line(p, trim(strsep(&rest, line_end)), from_file);
        if (status) return tg_fail(status, "%s, line %d: %s", path, line, tg_message());
    }
    for (int i = 0; i < p->list.count; i++)
        if (!p->given[i]) p->given[i] = from_file[i];
    return TG_OK;
}

static tg_status settle(const parser *p, int index)
{
    const tg_option *option = &p->list.options[index];
    if (p->given[index] || (option->name ? !option->required : *option->value == '['))
        return tg_option_assign(option, p->given[index], p->arguments->settings);
    if (!option->name)
        return tg_fail(TG_BAD_INPUT, "%s is missing; see `tgpipe %s --help`", option->value,
                       p->command->name);
    char value[256];
    tg_option_value_text(option, value, sizeof value);
    if (option->letter) return tg_fail(TG_BAD_INPUT, "-%c %s is missing", option->letter, value);
    return tg_fail(TG_BAD_INPUT, "--%s %s is missing", option->name, value);
}

tg_status tg_arguments_parse(tg_arguments *arguments, const tg_command *command, int count,
                             char *const *words)
{
    *arguments = (tg_arguments){command, .settings = calloc(1, command->settings_size)};
    if (!arguments->settings) return tg_fail(TG_FAILED, "out of memory");
    parser p = {.command = command, .arguments = arguments, .given = arguments->given};
    tg_options_flatten(&p.list, command->options, command->option_count);
    tg_status status = take_words(&p, count, words);
    if (arguments->wants_help) return TG_OK;
    for (int i = p.config_count; !status && i--;)
        status = take_config(&p, p.configs[i], &arguments->config_texts[i]);
    for (int i = 0; !status && i < p.list.count; i++) status = settle(&p, i);
    return status;
}

void tg_arguments_destroy(tg_arguments *arguments)
{
    free(arguments->settings);
    for (int i = 0; i < TG_MAX_CONFIGS; i++) free(arguments->config_texts[i]);
    tg_arena_release(&arguments->arena);
}
