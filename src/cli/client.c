/* Parses a client's command like any other, and turns its flags back into the library's options. */
#include "cli/command.h"

#include <assert.h>
#include <string.h>

#include "cli/display.h"

/* The settings of such a command are one of these for each flag. */
typedef union {
    bool on;
    int64_t integer;
    double real;
    const void *pointer;
} slot;

/* ---- Its table ---- */

static int find(const tg_option *options, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (name && options[i].name && !strcmp(options[i].name, name)) return i;
    return -1;
}

static bool same_heading(const tg_option *a, const tg_option *b)
{
    return a->heading && b->heading ? !strcmp(a->heading, b->heading) : a->heading == b->heading;
}

/* It goes after the others of its heading. */
static void insert(tg_option_list *list, tg_option option)
{
    assert(list->count < TG_MAX_OPTIONS);
    int at = list->count;
    while (at && !same_heading(&list->options[at - 1], &option)) at--;
    if (!at) at = list->count;
    memmove(&list->options[at + 1], &list->options[at], (size_t)(list->count - at) * sizeof option);
    option.offset = (size_t)list->count++ * sizeof(slot);
    list->options[at] = option;
}

static void add(tg_option_list *list, const tg_client_command *client, const tgpipe_option *o)
{
    const size_t preset = client->preset ? strcspn(client->preset, "=") : 0;
    if (find(list->options, list->count, o->name) >= 0) return;
    if (preset && o->name && strlen(o->name) == preset && !strncmp(o->name, client->preset, preset)) return;
    insert(list, (tg_option){o->name, o->value, (tg_option_type)o->type, .fallback = o->default_value,
                             .help = o->help, .least = o->least, .most = o->most, .choices = o->choices,
                             .alias = o->alias, .letter = o->letter, .automatic = o->automatic,
                             .heading = o->heading,
                             .required = o->name && client->required && !strcmp(o->name, client->required)});
}

tg_command tg_command_of_client(const tg_client_command *client, tg_option_list *list)
{
    static const tg_option config = {
        "config", "FILE", TG_OPTION_CONFIG,
        .help = "more flags, one `name = value` a line; the command line overrides them"};
    const tgpipe_option *const end = client->flags + client->flag_count;
    list->count = 0;
    for (const tgpipe_option *flag = client->flags; flag < end; flag++)
        if (!flag->heading) add(list, client, flag);
    tgpipe_option option;
    for (int set = 0; set < client->set_count; set++)
        for (int i = 0; tgpipe_option_at(client->sets[set], i, &option); i++) add(list, client, &option);
    if (client->trains) insert(list, config);
    add(list, client, &tg_progress_option);
    for (const tgpipe_option *flag = client->flags; flag < end; flag++)
        if (flag->heading) add(list, client, flag);
    return (tg_command){client->name,     client->summary, list->options,
                        list->count,      client->refused, sizeof(slot) * TG_MAX_OPTIONS,
                        .parallel = true, .client = client};
}

/* ---- Running it ---- */

static const slot *slot_of(const tg_arguments *arguments, int index)
{
    return (const slot *)arguments->settings + arguments->command->options[index].offset / sizeof(slot);
}

const char *tg_flag(const tg_invocation *invocation, const char *name)
{
    const tg_arguments *arguments = invocation->arguments;
    const tg_command *command = arguments->command;
    const int index = find(command->options, command->option_count, name);
    assert(index >= 0);
    return command->options[index].type != TG_OPTION_SWITCH || slot_of(arguments, index)->on
               ? arguments->given[index]
               : NULL;
}

int tg_from_rank_0(const tg_invocation *invocation, int value)
{
    tg_comm_agree_patiently(invocation->comm, TG_OK);
    tg_comm_broadcast(invocation->comm, &value, sizeof value, 0);
    return value;
}

tgpipe_status tg_usage_error(const char *message)
{
    return tg_fail(TG_BAD_INPUT, "%s", message);
}

static tg_status pass_on(const char *name, const char *value, const char *const **options, tg_arena *arena)
{
    static const tg_option list = {"options", .type = TG_OPTION_LIST};
    const size_t size = strlen(name) + strlen(value) + sizeof "=";
    char *text = tg_arena_take(arena, 1, size);
    if (!text) return tg_arena_status(arena, "the options");
    snprintf(text, size, "%s=%s", name, value);
    return tg_option_append(&list, text, (void *)options, arena);
}

static bool is_own(const tg_client_command *client, const char *name)
{
    for (int i = 1; i < client->flag_count; i++)
        if (!strcmp(client->flags[i].name, name)) return true;
    return false;
}

static tg_status list_options(tg_arguments *arguments, tgpipe_option_set set, const char *const **options)
{
    const tg_command *command = arguments->command;
    tg_status status = TG_OK;
    tgpipe_option option;
    for (int i = 0; !status && tgpipe_option_at(set, i, &option); i++) {
        const int index = find(command->options, command->option_count, option.name);
        const char *const preset = command->client->preset;
        if (index < 0) { /* which is the preset */
            const char *value = strchr(preset, '=');
            status = pass_on(option.name, value ? value + 1 : "true", options, &arguments->arena);
            continue;
        }
        const char *const single[] = {arguments->given[index], NULL};
        const char *const *values = option.type == TGPIPE_OPTION_LIST
                                        ? (const char *const *)slot_of(arguments, index)->pointer
                                        : single;
        for (; !status && values && *values; values++)
            if (strcmp(*values, "-") != 0 || !is_own(command->client, option.name))
                status = pass_on(option.name, *values, options, &arguments->arena);
    }
    return status;
}

tg_status tg_client_command_run(tg_arguments *arguments, const tgpipe_context *context, const tg_comm *comm)
{
    const tg_client_command *client = arguments->command->client;
    tg_invocation invocation = {context, arguments->given[0], .arguments = arguments, .comm = comm};
    tg_status status = TG_OK;
    for (int set = 0; !status && set < client->set_count; set++)
        status = list_options(arguments, client->sets[set], &invocation.options[set]);
    status = tg_comm_agree(comm, status);
    return status ? status : client->run(&invocation);
}
