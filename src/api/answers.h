/* The handle of a table of answers. */
#pragma once

#include "predict/answers.h"

struct tgpipe_answers {
    tg_answers table;
    tg_short_text cell; /* the latest that was asked for as text */
};
