/* What each metric of a run's results means. */
#pragma once

typedef struct {
    const char *units; /* NULL for a pure number or a text */
    const char *description;
} tg_meaning;

/* Of a path in results.h5, such as "epochs/val/ap" or "data/nodes". All NULL if it isn't known. */
tg_meaning tg_meaning_of(const char *path);
