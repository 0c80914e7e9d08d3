/* tgpipe --completion. Names and choices are plain words; only descriptions need quoting. */
#include "cli/about.h"

#include <string.h>

#include "base/names.h"

typedef struct {
    const char *head, *tail;
    void (*begin)(const tg_command *command);
    void (*flag)(const tg_command *command, const tg_option *option, const char *choices);
    const char *end; /* of a command */
} shell_syntax;

static bool is_number(const tg_option *option)
{
    return option->type == TG_OPTION_INTEGER || option->type == TG_OPTION_REAL;
}

/* Within single quotes, with a backslash before each of `special`, and `quote` for a quote. */
static void put_quoted(const char *text, const char *special, const char *quote)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs(quote, stdout);
        else
            printf(strchr(special, *text) ? "\\%c" : "%c", *text);
    }
}

/* ---- bash ---- */

static const char bash_head[] = "_tgpipe() {\n"
                                "    local word=$2 flag=$3 commands=() flags=(--help) choices=()\n"
                                "    [[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}\n"
                                "    [[ $word != = ]] || word=\n";

static const char bash_tail[] = "    if ((COMP_CWORD == 1)); then\n"
                                "        choices=(\"${commands[@]}\" --help --version)\n"
                                "    elif [[ $word == -* ]]; then\n"
                                "        choices=(\"${flags[@]}\")\n"
                                "    fi\n"
                                "    mapfile -t COMPREPLY < <(compgen -W \"${choices[*]}\" -- \"$word\")\n"
                                "}\n"
                                "complete -o default -F _tgpipe tgpipe\n";

static void bash_begin(const tg_command *command)
{
    printf("    commands+=(%s)\n    if [[ ${COMP_WORDS[1]} == %s ]]; then\n        :\n", command->name,
           command->name);
}

static void bash_flag(const tg_command *command, const tg_option *option, const char *choices)
{
    (void)command;
    printf("        flags+=(--%s)\n", option->name);
    if (*choices) printf("        [[ $flag != --%s ]] || choices=(%s)\n", option->name, choices);
}

/* ---- zsh ---- */

static const char zsh_head[] = "#compdef tgpipe\nlocal -a commands flags\n";

static const char zsh_tail[] = "if ((CURRENT == 2)); then\n"
                               "    _describe command commands\n"
                               "else\n"
                               "    shift words\n"
                               "    ((CURRENT--))\n"
                               "    _arguments $flags '--help[list the flags]' '*:file:_files'\n"
                               "fi\n";

static void zsh_begin(const tg_command *command)
{
    printf("commands+=('%s:", command->name);
    put_quoted(command->summary, "\\", "'\\''");
    printf("')\n[[ $words[2] != %s ]] || flags=(\n", command->name);
}

static void zsh_flag(const tg_command *command, const tg_option *option, const char *choices)
{
    (void)command;
    const bool valued = option->type != TG_OPTION_SWITCH;
    printf("    '%s--%s%s[", option->type == TG_OPTION_LIST ? "*" : "", option->name, valued ? "=" : "");
    put_quoted(option->help, "\\[]:", "'\\''");
    if (*choices)
        printf("]:%s:(%s)'\n", option->name, choices);
    else if (valued)
        printf("]:%s:%s'\n", option->name, is_number(option) ? " " : "_files");
    else
        puts("]'");
}

/* ---- fish ---- */

static void fish_begin(const tg_command *command)
{
    printf("complete -c tgpipe -n __fish_use_subcommand -f -a %s -d '", command->name);
    put_quoted(command->summary, "\\", "\\'");
    puts("'");
}

static void fish_flag(const tg_command *command, const tg_option *option, const char *choices)
{
    printf("complete -c tgpipe -n '__fish_seen_subcommand_from %s' -l %s", command->name, option->name);
    if (option->letter) printf(" -s %c", option->letter);
    if (*choices)
        printf(" -x -a '%s'", choices);
    else if (option->type != TG_OPTION_SWITCH)
        fputs(is_number(option) ? " -x" : " -r", stdout);
    fputs(" -d '", stdout);
    put_quoted(option->help, "\\", "\\'");
    puts("'");
}

static void put_command(const shell_syntax *syntax, const tg_command *command)
{
    tg_option_list list;
    tg_command_offer(command, &list);
    syntax->begin(command);
    for (const tg_option *option = list.options; option < list.options + list.count; option++) {
        char choices[512] = "";
        if (option->choices) tg_names_join(option->choices, " ", choices, sizeof choices);
        if (option->name) syntax->flag(command, option, choices);
    }
    fputs(syntax->end, stdout);
}

tg_status tg_print_completion(tg_commands commands, const char *shell)
{
    static const char *const names[] = {"bash", "zsh", "fish", NULL};
    static const shell_syntax syntaxes[] = {{bash_head, bash_tail, bash_begin, bash_flag, "    fi\n"},
                                            {zsh_head, zsh_tail, zsh_begin, zsh_flag, ")\n"},
                                            {"", "", fish_begin, fish_flag, ""}};
    int index = 0;
    const tg_status status = tg_names_find(names, shell, "--completion", &index);
    if (status) return status;
    fputs(syntaxes[index].head, stdout);
    for (int i = 0; i < commands.count; i++) put_command(&syntaxes[index], commands.at[i]);
    fputs(syntaxes[index].tail, stdout);
    return TG_OK;
}
