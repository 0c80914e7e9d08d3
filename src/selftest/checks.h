/* The checks of `tgpipe selftest`. All are collective, and report through tg_check_report. */
#pragma once

#include "nn/backend.h"
#include "selftest/selftest.h"

typedef struct {
    const tg_selftest_settings *settings;
    const tg_comm *comm;
    tg_backend *backend;
    tg_backend *reference;  /* one CPU thread of baseline code */
    tg_precision precision; /* as it takes effect */
    int passed, failed;
} tg_checks;

/* Counts a check and prints its line: rank 0's `format`, or the message of the lowest rank that failed. */
void tg_check_report(tg_checks *checks, const char *name, tg_status status, const char *format, ...)
    TG_PRINTF(4, 5);

/* Prints a line of rank 0's that is no check. */
void tg_check_remark(const tg_checks *checks, const char *name, const char *text);

void tg_check_sampler(tg_checks *checks);
void tg_check_training(tg_checks *checks, const char *folder);
void tg_check_links(tg_checks *checks);

/* Prints how long each op of a step takes on rank 0. The ranks agree on the status. */
tg_status tg_print_timings(const tg_checks *checks);
