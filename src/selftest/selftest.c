#include "selftest/checks.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "comm/cores.h"
#include "cpu/cpu.h"
#include "engine/device.h"
#include "selftest/case.h"

static void print_line(const tg_comm *comm, const char *evaluated, const char *name, const char *text)
{
    if (comm->rank) return;
    printf("%-4s  %-18s  %s\n", evaluated, name, text);
    fflush(stdout);
}

void tg_check_report(tg_checks *checks, const char *name, tg_status status, const char *format, ...)
{
    const tg_comm *comm = checks->comm;
    if (status && comm->size > 1) tg_message_set("rank %d: %s", comm->rank, tg_message());
    status = tg_comm_agree(comm, status);
    char text[TG_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_line(comm, status ? "FAIL" : "ok", name, status ? tg_message() : text);
    checks->passed += !status;
    checks->failed += !!status;
}

void tg_check_remark(const tg_checks *checks, const char *name, const char *text)
{
    print_line(checks->comm, "", name, text);
}

static tg_status check_case(const tg_checks *checks, int number, double *worst)
{
    tg_case c;
    tg_outcome found = {0}, expected = {0};
    tg_status status = tg_case_create(&c, number);
    if (!status) status = tg_case_run(&c, checks->reference, checks->comm, &expected);
    if (!status) status = tg_case_run(&c, checks->backend, checks->comm, &found);
    if (!status) status = tg_case_compare(&c, &found, &expected, checks->precision, worst);
    tg_outcome_destroy(&found);
    tg_outcome_destroy(&expected);
    tg_case_destroy(&c);
    return status;
}

static void check_ops(tg_checks *checks)
{
    for (tg_op_kind kind = 0; kind < TG_OP_KINDS; kind++) {
        tg_status status = TG_OK;
        double worst = 0;
        int cases = 0;
        for (int number = 0; !status && number < tg_case_count; number++) {
            if (tg_case_shapes[number].kind != kind) continue;
            status = check_case(checks, number, &worst);
            cases++;
        }
        char name[32];
        snprintf(name, sizeof name, "op %s", tg_op_name(kind));
        tg_check_report(checks, name, status, "%d cases, within %.0f%% of the tolerance", cases,
                        100 * tg_comm_max(checks->comm, worst));
    }
}

static void list_ranks(const tg_checks *checks)
{
    const tg_comm *comm = checks->comm;
    const tg_cores cores = tg_cores_find(comm);
    char host[64] = "", line[320] = "", name[32];
    gethostname(host, sizeof host - 1);
    snprintf(line, sizeof line, "%s, cores %s: %s", host, cores.list, checks->backend->description);
    for (int rank = 0; rank < comm->size; rank++) {
        if (!comm->rank || comm->rank == rank) tg_comm_hand_in(comm, rank, line, sizeof line);
        snprintf(name, sizeof name, "rank %d", rank);
        tg_check_remark(checks, name, line);
    }
}

static tg_status make_folder(tg_path *folder, const char *parent)
{
    const tg_status status = tg_path_format(folder, "%s/tgpipe-selftest-XXXXXX", parent);
    if (status || mkdtemp(folder->text)) return status;
    return tg_fail(TG_BAD_INPUT, "cannot create a folder in %s: %s; name another with --scratch", parent,
                   strerror(errno));
}

/* The folder exists only while the training needs it, so that a job that dies in a kernel leaves none. */
static tg_status train_in_scratch(tg_checks *checks)
{
    const tg_comm *comm = checks->comm;
    tg_path folder = {""};
    const tg_status status =
        tg_comm_agree(comm, comm->rank ? TG_OK : make_folder(&folder, checks->settings->scratch));
    if (status) return status;
    tg_comm_broadcast(comm, &folder, sizeof folder, 0);
    tg_check_training(checks, folder.text);
    if (!comm->rank && rmdir(folder.text))
        tg_note("warning: cannot remove %s: %s", folder.text, strerror(errno));
    return TG_OK;
}

static tg_status check_all(tg_checks *checks)
{
    checks->precision = checks->backend->separate ? checks->settings->hardware.precision : TG_FP32;
    check_ops(checks);
    tg_check_sampler(checks);
    tg_status status = train_in_scratch(checks);
    if (status) return status;
    list_ranks(checks);
    tg_check_links(checks);
    if (checks->settings->timings) status = tg_print_timings(checks);
    if (!checks->comm->rank) printf("%d passed, %d failed\n", checks->passed, checks->failed);
    if (status || !checks->failed) return status;
    return tg_fail(TG_FAILED, "%d of %d checks failed", checks->failed, checks->passed + checks->failed);
}

static tg_status check_scratch(const char *folder)
{
    if (!access(folder, W_OK | X_OK)) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "cannot write in %s: %s; name a folder that all ranks see with --scratch",
                   folder, strerror(errno));
}

tg_status tg_selftest(const tg_selftest_settings *settings, const tg_comm *comm)
{
    tg_checks checks = {.settings = settings, .comm = comm};
    tg_status status = tg_comm_agree(comm, check_scratch(settings->scratch));
    if (!status) status = tg_device_open(&checks.backend, &settings->hardware, comm);
    if (!status) tg_device_list(checks.backend, comm);
    if (!status) status = tg_comm_agree(comm, tg_cpu_create(&checks.reference, 1, true));
    if (!status) status = check_all(&checks);
    if (checks.reference) checks.reference->destroy(checks.reference);
    if (checks.backend) checks.backend->destroy(checks.backend);
    return status;
}
