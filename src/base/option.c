#include "base/option.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/call.h"
#include "base/names.h"
#include "base/text.h"

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables nest
static void append(tg_option_list *list, const tg_option_group *group, size_t base, const char *heading)
{
    if (group->title) heading = group->title;
    for (const tg_option *option = group->options; option < group->options + group->count; option++) {
        if (option->type == TG_OPTION_GROUP) {
            append(list, option->group, base + option->offset, heading);
            continue;
        }
        assert(list->count < TG_MAX_OPTIONS);
        tg_option *copy = &list->options[list->count++];
        *copy = *option;
        copy->offset += base;
        if (heading) copy->heading = heading;
    }
}

void tg_options_flatten(tg_option_list *list, const tg_option *options, int count)
{
    list->count = 0;
    append(list, &(tg_option_group){NULL, options, count}, 0, NULL);
}

static tg_status parse_number(const tg_option *option, const char *text, void *field)
{
    const bool integer = option->type == TG_OPTION_INTEGER;
    if (option->automatic && tg_names_equal(text, "auto")) {
        if (integer)
            *(int64_t *)field = TG_AUTO;
        else
            *(double *)field = TG_AUTO;
        return TG_OK;
    }
    char *end = NULL;
    double value = strtod(text, &end); /* so that a count may be written 1e6 */
    if (end == text || *end || !isfinite(value) || (integer && value != floor(value)))
        return tg_fail(TG_BAD_INPUT, "{%s}: '%s' is not a %snumber", option->name, text,
                       integer ? "whole " : "");
    if (value < option->least || value > option->most)
        return tg_fail(TG_BAD_INPUT, "{%s}: %s is out of range; it must be at %s %s", option->name, text,
                       value < option->least ? "least" : "most",
                       tg_real_text(value < option->least ? option->least : option->most).text);
    if (!integer) {
        *(double *)field = value;
        return TG_OK;
    }
    const int64_t exact = strtoll(text, &end, 10);
    *(int64_t *)field = *end ? (int64_t)value : exact;
    return TG_OK;
}

static void mark_absent(const tg_option *option, void *field)
{
    const int absent = option->negative_if_absent ? -1 : 0;
    switch (option->type) {
    case TG_OPTION_SWITCH: *(bool *)field = false; break;
    case TG_OPTION_INTEGER: *(int64_t *)field = absent; break;
    case TG_OPTION_REAL: *(double *)field = absent; break;
    case TG_OPTION_CHOICE: *(int *)field = absent; break;
    default: *(const char **)field = NULL;
    }
}

bool tg_option_is_absent(const tg_option *option, const void *settings)
{
    const void *field = (const char *)settings + option->offset;
    const int absent = option->negative_if_absent ? -1 : 0;
    if (option->fallback) return false;
    switch (option->type) {
    case TG_OPTION_SWITCH: return false;
    case TG_OPTION_INTEGER: return *(const int64_t *)field == absent;
    case TG_OPTION_REAL: return *(const double *)field == absent;
    case TG_OPTION_CHOICE: return *(const int *)field < 0;
    default: return !*(const char *const *)field;
    }
}

tg_status tg_option_assign(const tg_option *option, const char *text, void *settings)
{
    static const char *const truths[] = {"false", "true", "no", "yes", NULL};
    void *field = (char *)settings + option->offset;
    if (!text) text = option->fallback;
    if (!text) {
        mark_absent(option, field);
        return TG_OK;
    }
    const tg_line spelled = option->name ? tg_line_of("{%s}", option->name) : tg_line_of("%s", option->value);
    const char *flag = spelled.text;
    if (!*text) return tg_fail(TG_BAD_INPUT, "%s is empty", flag);
    switch (option->type) {
    case TG_OPTION_INTEGER:
    case TG_OPTION_REAL: return parse_number(option, text, field);
    case TG_OPTION_CHOICE: return tg_names_find(option->choices, text, flag, field);
    case TG_OPTION_SWITCH: {
        int index = 0;
        const tg_status status = tg_names_find(truths, text, flag, &index);
        *(bool *)field = index % 2;
        return status;
    }
    case TG_OPTION_LIST: return TG_OK; /* whoever collects the texts sets it */
    default: *(const char **)field = text; return TG_OK;
    }
}

bool tg_option_is_default(const tg_option *option, const void *settings)
{
    const void *field = (const char *)settings + option->offset;
    if (option->type == TG_OPTION_SWITCH) return !*(const bool *)field;
    if (!option->fallback) return tg_option_is_absent(option, settings);
    switch (option->type) {
    case TG_OPTION_INTEGER: return *(const int64_t *)field == strtoll(option->fallback, NULL, 10);
    case TG_OPTION_REAL: return *(const double *)field == strtod(option->fallback, NULL);
    case TG_OPTION_CHOICE: return !strcmp(option->choices[*(const int *)field], option->fallback);
    default: return !strcmp(*(const char *const *)field, option->fallback);
    }
}

void tg_options_default(const tg_option_group *group, void *settings)
{
    tg_option_list list;
    tg_options_flatten(&list, group->options, group->count);
    for (int i = 0; i < list.count; i++) {
        const tg_status status = tg_option_assign(&list.options[i], NULL, settings);
        assert(!status);
        (void)status;
    }
}

/* The likely meaning of a name that is cut short or misspelt, or NULL. */
static const char *guess_option(const char *const *names, const char *name)
{
    enum { SHORTEST_STEM = 3 };
    const char *nearest = tg_names_nearest(names, name);
    for (; !nearest && *names && strlen(name) >= SHORTEST_STEM; names++)
        if (!strncmp(*names, name, strlen(name))) nearest = *names;
    return nearest;
}

tg_status tg_options_find(const tg_option_list *list, const char *name, int *index)
{
    const char *names[TG_MAX_OPTIONS + 1] = {0};
    for (int i = 0, named = 0; i < list->count; i++) {
        const tg_option *option = &list->options[i];
        *index = i;
        if (option->alias && tg_names_equal(option->alias, name)) return TG_OK;
        if (!option->name) continue;
        names[named++] = option->name;
        if (tg_names_equal(option->name, name) || (option->letter && name[0] == option->letter && !name[1]))
            return TG_OK;
    }
    const char *nearest = guess_option(names, name);
    const char *kind = tg_call_current()->client.dashed_options ? "flag" : "option";
    const tg_line typed = strlen(name) == 1 ? tg_line_of("-%s", name) : tg_line_of("{%s}", name);
    *index = nearest ? 0 : -1;
    if (!nearest) return tg_fail(TG_BAD_INPUT, "unknown %s %s", kind, typed.text);
    return tg_fail(TG_BAD_INPUT, "unknown %s %s; did you mean {%s}?", kind, typed.text, nearest);
}

tg_status tg_option_append(const tg_option *option, const char *text, void *settings, tg_arena *arena)
{
    const char ***field = (const char ***)((char *)settings + option->offset);
    int64_t count = 0;
    while (*field && (*field)[count]) count++;
    if (!(count & (count - 1))) { /* room doubles */
        const char **list = tg_arena_take(arena, 2 * count + 2, sizeof *list);
        if (!list) return tg_arena_status(arena, "the options");
        if (count) memcpy((void *)list, (const void *)*field, (size_t)count * sizeof *list);
        *field = list;
    }
    (*field)[count] = text;
    return tg_option_assign(option, text, settings);
}

static tg_status parse_one(const tg_option_list *list, const char *given, void *settings, tg_arena *arena)
{
    char *name = tg_arena_copy_text(arena, given);
    if (!name) return tg_arena_status(arena, "the options");
    char *text = strchr(name, '=');
    if (text) *text++ = '\0';
    int index = 0;
    const tg_status status = tg_options_find(list, name, &index);
    if (status) return status;
    const tg_option *option = &list->options[index];
    if (!text && option->type != TG_OPTION_SWITCH)
        return tg_fail(TG_BAD_INPUT, "{%s} needs a value, as in \"%s=VALUE\"", name, name);
    return option->type == TG_OPTION_LIST ? tg_option_append(option, text, settings, arena)
                                          : tg_option_assign(option, text ? text : "true", settings);
}

tg_status tg_options_parse(const tg_option_group *group, const char *const *given, void *settings,
                           tg_arena *arena)
{
    tg_option_list list;
    tg_options_flatten(&list, group->options, group->count);
    tg_options_default(group, settings);
    tg_status status = TG_OK;
    for (; !status && given && *given; given++) status = parse_one(&list, *given, settings, arena);
    return status;
}
