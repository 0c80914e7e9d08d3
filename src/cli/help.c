/* A command's help, from its option table. */
#include "cli/command.h"

#include <string.h>

#include "base/names.h"

enum { HELP_COLUMN = 30, LINE_WIDTH = 100 };

/* Prints `text` from the help column on, breaking lines at blanks. The cursor is at `column`. */
static void print_wrapped(FILE *out, int column, const char *text)
{
    while (*text) {
        const int word = (int)strcspn(text, " ");
        if (column > HELP_COLUMN && column + 1 + word > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", (int)tg_max(1, HELP_COLUMN - column), "", word, text);
        text += word + (text[word] == ' ');
    }
    fputc('\n', out);
}

static bool is_refused(const tg_command *command, const tg_option *option)
{
    for (const char *const *name = command->refused; option->name && name && *name; name++)
        if (!strcmp(*name, option->name)) return true;
    return false;
}

void tg_command_offer(const tg_command *command, tg_option_list *list)
{
    tg_options_flatten(list, command->options, command->option_count);
    int kept = 0;
    for (int i = 0; i < list->count; i++)
        if (!is_refused(command, &list->options[i])) list->options[kept++] = list->options[i];
    list->count = kept;
}

const char *tg_heading_before(const tg_option_list *list, int index)
{
    if (!index) return NULL;
    const char *own = list->options[index].heading, *before = list->options[index - 1].heading;
    if (!own) return before ? "Other" : NULL;
    return before && !strcmp(own, before) ? NULL : own;
}

void tg_option_value_text(const tg_option *option, char *text, size_t size)
{
    if (option->choices)
        tg_names_join(option->choices, "|", text, size);
    else
        snprintf(text, size, "%s", option->value ? option->value : "");
}

static void print_option(FILE *out, const tg_option *option)
{
    char value[256], help[1024];
    tg_option_value_text(option, value, sizeof value);
    int column = fprintf(out, "  ");
    if (option->letter) column += fprintf(out, "-%c, ", option->letter);
    if (option->name) column += fprintf(out, "--%s%s", option->name, *value ? " " : "");
    column += fprintf(out, "%s", value);
    if (column + 2 > HELP_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    if (option->fallback)
        snprintf(help, sizeof help, "%s (default: %s)", option->help, option->fallback);
    else
        snprintf(help, sizeof help, "%s", option->help);
    print_wrapped(out, column, help);
}

void tg_command_usage(const tg_command *command, char *text, size_t size)
{
    tg_option_list list;
    tg_options_flatten(&list, command->options, command->option_count);
    size_t used = (size_t)snprintf(text, size, "tgpipe %s", command->name);
    for (int i = 0; i < list.count && used < size; i++) {
        const tg_option *option = &list.options[i];
        if (!option->name)
            used += (size_t)snprintf(text + used, size - used, " %s", option->value);
        else if (option->required && option->letter)
            used += (size_t)snprintf(text + used, size - used, " -%c %s", option->letter, option->value);
        else if (option->required)
            used += (size_t)snprintf(text + used, size - used, " --%s %s", option->name, option->value);
    }
    if (used < size) snprintf(text + used, size - used, " [flags]");
}

void tg_command_print_help(const tg_command *command, FILE *out)
{
    tg_option_list list;
    tg_command_offer(command, &list);
    char usage[256];
    tg_command_usage(command, usage, sizeof usage);
    fprintf(out, "usage: %s\n\n%s.\n\n", usage, command->summary);
    for (int i = 0; i < list.count; i++) {
        const char *heading = tg_heading_before(&list, i);
        if (heading) fprintf(out, "\n%s:\n", heading);
        print_option(out, &list.options[i]);
    }
}
