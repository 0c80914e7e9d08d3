/* Where training and validation end. */
#pragma once

#include "io/dataset.h"

typedef struct {
    tg_event train_end, val_end, end;
} tg_split;

/* From --split's text, else from the data set's attributes, else at the 0.70 and 0.85 quantiles of time. A
 * boundary's time is on its earlier side. With `whole_ties` that holds for stored boundaries too, and a split
 * that ties would leave empty gets a timestamp from the one before it. Not collective. */
tg_status tg_split_find(tg_split *split, const char *text, bool whole_ties, tg_dataset *dataset);

/* The share of the events that --split's text gives to training; 0 unless it is two shares. */
double tg_split_training_share(const char *text);
