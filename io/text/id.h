/* Ids are text. But a spreadsheet, pandas or R may write the id 100000 as 100000.0 or 1e+05, and all three
 * are one node. */
#pragma once

#include "io/text/dictionary.h"

enum { TG_MAX_ID_BYTES = 1024 };

/* The code of an id, as it is or in another of those spellings; or -1. */
int32_t tg_id_find(const tg_dictionary *ids, const char *id);

/* The same, adding one that is new. */
tg_status tg_id_add(tg_dictionary *ids, const char *id, int32_t *code);

/* Whether it is as a spreadsheet writes a number of twelve digits or more: 1.23457E+11. */
bool tg_id_has_lost_digits(const char *id);
