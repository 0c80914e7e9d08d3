/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/call.h"
#include "cpu/library.h"
#include "engine/device.h"

/* The state of every test of a program that begins with unit_begin. */
typedef struct {
    tg_comm comm;
    tg_device_settings settings;
    tg_backend *backend;
    tg_call call;
    tg_cpu_threading threading;
} unit_job;

/* Joins the job, and opens the device that argv[1] names (default: cpu) at the precision of argv[2]. If there
 * is no such device, the program ends with status 77, which CTest is told means "skipped". */
void unit_begin(unit_job *job, int argc, char **argv);

/* Returns the program's exit status. */
int unit_end(unit_job *job, int failures);

/* Fails the test with the product's message. */
void assert_ok(tg_status status);

/* Fails on NaN, which cmocka's own comparison lets through. */
void assert_near(double found, double expected, double tolerance, const char *what);

/* tg_arena_take that can't fail. */
void *unit_take(tg_arena *arena, int64_t count, size_t item_size);

/* Seeded, and uniform below `bound`. */
int64_t unit_below(uint64_t seed, int64_t i, int64_t bound);
