/* The metrics of a split. Whatever writes or prints results goes through this table, so a new metric needs
 * only its row and its spelling as a choice. */
#pragma once

#include <jansson.h>

#include "base/types.h"

typedef enum {
    TG_AP,
    TG_AUC,
    TG_AP_PER_200,
    TG_MRR,
    TG_HITS_AT_10,
    TG_ACCURACY,
    TG_MACRO_F1,
    TG_METRIC_COUNT
} tg_metric;

typedef struct {
    const char *name;  /* its key in files */
    const char *label; /* for people */
    const char *description;
} tg_metric_info;
extern const tg_metric_info tg_metric_infos[TG_METRIC_COUNT];
extern const char *const tg_metric_choices[TG_METRIC_COUNT + 1]; /* as flags spell them, and then NULL */

typedef struct {
    int64_t events;             /* none: there are no metrics, whatever `of` holds */
    double of[TG_METRIC_COUNT]; /* NaN for those that the task doesn't have */
} tg_metrics;

/* Of that many events, with every metric absent. */
tg_metrics tg_metrics_blank(int64_t events);

bool tg_metrics_have(const tg_metrics *metrics, tg_metric metric);

/* A new object of the metrics that are present, or JSON's null without events. */
json_t *tg_metrics_json(const tg_metrics *metrics);

/* The reverse. JSON doesn't hold the count of `events`, which anything but an object turns into none. */
tg_metrics tg_metrics_from_json(const json_t *object, int64_t events);

typedef struct {
    char text[24 * TG_METRIC_COUNT];
} tg_metrics_line;

/* The first `most` metrics that are present: "AP 0.9512  AUC 0.9431". */
tg_metrics_line tg_metrics_text(const tg_metrics *metrics, int most);
