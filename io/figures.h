/* The figures by which a split is judged. Whatever writes or prints results goes through this table, so a new
 * figure needs only its row and its spelling as a choice. */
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
    TG_FIGURES
} tg_figure;

typedef struct {
    const char *name;  /* its key in files */
    const char *label; /* for people */
    const char *description;
} tg_figure_info;
extern const tg_figure_info tg_figures[TG_FIGURES];
extern const char *const tg_figure_choices[TG_FIGURES + 1]; /* as flags spell them, and then NULL */

typedef struct {
    int64_t events;        /* none: there are no figures, whatever `of` holds */
    double of[TG_FIGURES]; /* NaN for those that the task doesn't have */
} tg_metrics;

/* Of that many events, with every figure absent. */
tg_metrics tg_metrics_blank(int64_t events);

bool tg_metrics_have(const tg_metrics *metrics, tg_figure figure);

/* A new object of the figures that are present, or JSON's null without events. */
json_t *tg_metrics_json(const tg_metrics *metrics);

/* The reverse. JSON doesn't hold the count of `events`, which anything but an object turns into none. */
tg_metrics tg_metrics_from_json(const json_t *object, int64_t events);

typedef struct {
    char text[24 * TG_FIGURES];
} tg_metrics_line;

/* The first `most` figures that are present: "AP 0.9512  AUC 0.9431". */
tg_metrics_line tg_metrics_text(const tg_metrics *metrics, int most);
