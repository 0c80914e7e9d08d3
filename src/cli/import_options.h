/* The flags that `import` and `append` share. Each group describes a tg_import_settings. */
#pragma once

#include "base/option.h"
#include "io/import/import.h"

extern const tg_option_group tg_text_options, tg_sibling_options;

/* Those that `import` and `train` share. */
extern const tg_option_group tg_preparing_options;

/* `inputs` are the command's operands: at least one, and then NULL. */
static inline tg_import_settings tg_with_inputs(tg_import_settings settings, const char *const *inputs)
{
    settings.input = inputs[0];
    settings.more_inputs = inputs + 1;
    return settings;
}
