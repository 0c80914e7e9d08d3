/* Where training and validation end. */
#pragma once

#include "io/hdf5/dataset.h"

typedef struct {
    tg_event train_end, val_end, end;
} tg_split;

/* A share of the events, or a time. */
typedef struct {
    double real;
    int64_t integer; /* the greatest that isn't above it, exact where the text was an integer */
    bool date;       /* as seconds since 1970 */
} tg_split_point;

/* Zeroed, it is the data set's stored split, or else the 0.70 and 0.85 quantiles of time. */
typedef struct {
    enum { TG_SPLIT_AS_STORED, TG_SPLIT_BY_SHARES, TG_SPLIT_BY_TIMES } kind;
    tg_split_point ends[2];
    const char *text; /* for messages */
} tg_split_rule;

/* Reads two shares, times or dates. The rule borrows `text`, which may be NULL. */
tg_status tg_split_parse(tg_split_rule *rule, const char *text);

/* A boundary's time is on its earlier side. With `whole_ties` that holds for stored boundaries too, and a
 * split that ties would leave empty gets a timestamp from the one before it. Not collective. */
tg_status tg_split_find(tg_split *split, const tg_split_rule *rule, bool whole_ties, tg_dataset *dataset);
