/* Reading the members of a JSON object that may lack them, or be none. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/text.h"

static inline double tg_number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline tg_short_text tg_count_at(const json_t *object, const char *key)
{
    return tg_count_text(json_integer_value(json_object_get(object, key)));
}

static inline const char *tg_text_at(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

/* A single value as a user would type it, and null as "-". The result is borrowed from `value` or `room`. */
static inline const char *tg_json_typed(const json_t *value, tg_short_text *room)
{
    if (json_is_string(value)) return json_string_value(value);
    if (json_is_boolean(value)) return json_is_true(value) ? "yes" : "no";
    if (!json_is_number(value)) return "-";
    *room = tg_real_text(json_number_value(value));
    if (json_is_integer(value)) snprintf(room->text, sizeof room->text, "%lld", json_integer_value(value));
    return room->text;
}

/* The latest pass of training in a run's summary, finished or not, or NULL. */
static inline const json_t *tg_latest_pass(const json_t *summary)
{
    const json_t *pass = json_object_get(summary, "unfinished_epoch"),
                 *epochs = json_object_get(summary, "epochs");
    return pass ? pass : json_array_get(epochs, json_array_size(epochs) - 1);
}
