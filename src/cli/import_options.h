/* The flags that `import` and `append` share. Each group describes a tg_import_settings. */
#pragma once

#include "base/option.h"

extern const tg_option_group tg_text_options, tg_sibling_options;

/* Those that `import` and `train` share. */
extern const tg_option_group tg_preparing_options;
