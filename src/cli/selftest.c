/* tgpipe selftest */
#include "cli/command.h"

#include "api/options.h"
#include "selftest/selftest.h"

#define FIELD(name) .offset = offsetof(tg_selftest_settings, name)

// clang-format off
static const tg_option options[] = {
    {"scratch", "DIR", TG_OPTION_TEXT, FIELD(scratch), .fallback = ".",
     .help = "a folder that all ranks see, for a small temporary file"},
    {"timings", NULL, TG_OPTION_SWITCH, FIELD(timings), .help = "also time each op of a TGN step"},
    {"timeout", "SECONDS", TG_OPTION_REAL, FIELD(timeout), .fallback = "120", .most = 1e9,
     .help = "end the job after this long in one wait for another rank or a GPU; 0 never does"},
    {.type = TG_OPTION_GROUP, FIELD(hardware), .group = &tg_device_table},
};
// clang-format on

static tg_status run(const void *given, tg_comm *comm)
{
    return tg_selftest(given, comm);
}

const tg_command tg_selftest_command = {.name = "selftest",
                                        .summary = "Check this job's devices and the links between its ranks",
                                        .options = options,
                                        .option_count = TG_COUNT(options),
                                        .settings_size = sizeof(tg_selftest_settings),
                                        .parallel = true,
                                        .run = run};
