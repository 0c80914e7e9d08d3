/* `tgpipe selftest`: a device against the CPU, and the links between the ranks.  */
#pragma once

#include "comm/comm.h"
#include "engine/device.h"

typedef struct {
    tg_device_settings hardware;
    const char *scratch; /* a folder that all ranks see */
    double timeout;
    bool timings;
} tg_selftest_settings;

/* Collective, with an agreed status. Prints a line for each check, and fails if any did. */
tg_status tg_selftest(const tg_selftest_settings *settings, const tg_comm *comm);
