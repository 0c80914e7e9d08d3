/* The files that an input stands for. The layouts of TGL, MSPipe, DyGLib and TGB are known by their names. */
#pragma once

#include "base/files.h"
#include "io/text/import.h"

/* A path is empty where there is no such file. */
typedef struct {
    tg_path events, edge_features, node_features, labels;
    bool padded;         /* as DyGLib's: the column `idx` gives an event's row of `edge_features`, from 1 */
    const char *columns; /* that the layout has, whatever its header says, or NULL */
    bool bipartite;
} tg_bundle;

/* Notes which layout it found. */
tg_status tg_bundle_find(tg_bundle *bundle, const char *input, const tg_import_settings *settings);
