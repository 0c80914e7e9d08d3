#include "io/run/record.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "io/hdf5/provenance.h"
#include "io/run/json.h"

tg_short_text tg_record_key(const tg_option *option)
{
    tg_short_text key;
    snprintf(key.text, sizeof key.text, "%s", option->name ? option->name : option->alias);
    for (char *dash = key.text; (dash = strchr(dash, '-'));) *dash = '_';
    return key;
}

static json_t *value_of(const tg_option *option, const void *settings)
{
    const void *field = (const char *)settings + option->offset;
    if (tg_option_is_absent(option, settings)) return json_null();
    switch (option->type) {
    case TG_OPTION_SWITCH: return json_boolean(*(const bool *)field);
    case TG_OPTION_INTEGER: {
        const int64_t value = *(const int64_t *)field;
        return option->automatic && value == TG_AUTO ? json_string("auto") : json_integer(value);
    }
    case TG_OPTION_REAL: {
        const double value = *(const double *)field;
        return option->automatic && value == TG_AUTO ? json_string("auto") : json_real(value);
    }
    case TG_OPTION_CHOICE: return json_string(option->choices[*(const int *)field]);
    default: break;
    }
    const char *text = *(const char *const *)field;
    tg_path absolute;
    return tg_json_text(option->type == TG_OPTION_PATH && realpath(text, absolute.text) ? absolute.text
                                                                                        : text);
}

json_t *tg_record_settings(const tg_option_group *group, const void *settings)
{
    tg_option_list list;
    tg_options_flatten(&list, group->options, group->count);
    json_t *record = json_object();
    for (const tg_option *option = list.options; option < list.options + list.count; option++)
        if (option->role) json_object_set_new(record, tg_record_key(option).text, value_of(option, settings));
    return record;
}

static tg_status apply(json_t *record, const tg_option *option, void *settings)
{
    const tg_short_text key = tg_record_key(option);
    const json_t *value = json_object_get(record, key.text);
    if (!value || json_is_null(value) || json_is_string(value))
        return tg_option_assign(option, json_string_value(value), settings);
    tg_short_text room;
    const char *typed = tg_json_typed(value, &room);
    if (option->type != TG_OPTION_TEXT && option->type != TG_OPTION_PATH)
        return tg_option_assign(option, typed, settings);
    json_object_set_new(record, key.text, json_string(typed));
    return tg_option_assign(option, json_string_value(json_object_get(record, key.text)), settings);
}

tg_status tg_record_apply(json_t *record, const tg_option_group *group, void *settings)
{
    tg_option_list list;
    tg_options_flatten(&list, group->options, group->count);
    tg_status status = TG_OK;
    for (const tg_option *option = list.options; !status && option < list.options + list.count; option++)
        if (option->role) status = apply(record, option, settings);
    return status;
}

tg_status tg_record_fill(json_t *record, const tg_option *option, void *settings)
{
    return tg_option_is_absent(option, settings) ? apply(record, option, settings) : TG_OK;
}

tg_line tg_record_describe(const char *name, const json_t *value)
{
    if (json_is_string(value) || json_is_number(value))
        return tg_line_of("{%s} %s", name, tg_json_typed(value, &(tg_short_text){0}));
    return tg_line_of("%s{%s}", json_is_true(value) ? "" : "no ", name);
}
