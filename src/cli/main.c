/* Picks the command, runs it, and reports a failure once. */
#include "cli/command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/names.h"
#include "base/progress.h"
#include "base/signals.h"
#include "base/watchdog.h"
#include "cli/about.h"
#include "io/library.h"

static const tg_command *const commands[] = {
    &tg_import_command,    &tg_append_command, &tg_generate_command, &tg_inspect_command,
    &tg_partition_command, &tg_train_command,  &tg_stream_command,   &tg_eval_command,
    &tg_predict_command,   &tg_embed_command,  &tg_describe_command, &tg_selftest_command};

static void print_overview(FILE *out)
{
    fprintf(out,
            "usage: tgpipe COMMAND [flags]\n\nTrains temporal graph neural networks, alone or under mpirun "
            "and srun.\n\n");
    for (int i = 0; i < TG_COUNT(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fprintf(out,
            "\n`tgpipe COMMAND --help` lists a command's flags, and `tgpipe --version` gives the release.\n"
            "`tgpipe --manual` prints the manual page, and `tgpipe --completion bash|zsh|fish` a shell's "
            "completions.\n");
}

/* The command line is read before MPI starts, since its --timeout covers that. */
typedef struct {
    const tg_command *command;
    tg_arguments arguments;
    tg_status status;
} request;

static bool is_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

/* `help COMMAND` is `COMMAND --help`. */
static tg_status parse(request *r, int count, char *const *words)
{
    const bool helps = count > 1 && is_help(words[0]);
    const char *names[TG_COUNT(commands) + 1] = {0};
    for (int i = 0; i < TG_COUNT(commands); i++) names[i] = commands[i]->name;
    int index = 0;
    const tg_status status = tg_names_find(names, words[helps], "command", &index);
    if (status) return status;
    r->command = commands[index];
    r->arguments.wants_help = helps;
    return helps ? TG_OK : tg_arguments_parse(&r->arguments, r->command, count - 1, words + 1);
}

/* The field of a flag, if the command has it and is to run. */
static const void *setting_of(const request *r, const char *name)
{
    if (!r->command || r->status || r->arguments.wants_help) return NULL;
    tg_option_list list;
    tg_options_flatten(&list, r->command->options, r->command->option_count);
    for (const tg_option *option = list.options; option < list.options + list.count; option++)
        if (option->name && !strcmp(option->name, name))
            return (const char *)r->arguments.settings + option->offset;
    return NULL;
}

static double timeout_of(const request *r, double otherwise)
{
    const double *timeout = setting_of(r, "timeout");
    return timeout ? *timeout : otherwise;
}

static tg_status join_ranks(const request *r, tg_comm *comm)
{
    enum { USUAL_TIMEOUT = 600 };
    tg_watchdog_start(timeout_of(r, 0));
    tg_watchdog_arm(
        timeout_of(r, USUAL_TIMEOUT),
        "MPI to connect the ranks; if the hosts have several networks, name the one that they share, "
        "as in OMPI_MCA_btl_tcp_if_include=eth0 and OMPI_MCA_oob_tcp_if_include=eth0, or "
        "UCX_NET_DEVICES");
    const tg_status status = tg_comm_create(comm);
    tg_watchdog_disarm();
    return status;
}

/* Each rank has read them for itself, and a launcher gives standard input to one alone. */
static tg_status compare_configs(const request *r, const tg_comm *comm)
{
    uint64_t first = r->arguments.config_digest;
    tg_comm_broadcast(comm, &first, sizeof first, 0);
    if (r->status || !r->command || !r->command->parallel || first == r->arguments.config_digest)
        return r->status;
    return tg_fail(TG_BAD_INPUT,
                   "--config: rank %d read other text than rank 0; give a file that all ranks share",
                   comm->rank);
}

static tg_status run_command(const request *r, tg_comm *comm)
{
    const tg_status status = tg_comm_agree(comm, compare_configs(r, comm));
    if (status || !r->command) return status;
    if (!r->arguments.wants_help)
        return r->command->parallel || !comm->rank ? r->command->run(r->arguments.settings, comm) : TG_OK;
    if (!comm->rank) tg_command_print_help(r->command, stdout);
    return TG_OK;
}

static tg_status dispatch(const request *r, int count, char *const *words, tg_comm *comm)
{
    if (!count) {
        if (!comm->rank) print_overview(stderr);
        return tg_fail(TG_BAD_INPUT, "no command was given");
    }
    if (count == 1 && is_help(words[0])) {
        if (!comm->rank) print_overview(stdout);
        return TG_OK;
    }
    if (!strcmp(words[0], "--version") || !strcmp(words[0], "version")) {
        if (!comm->rank) tg_print_versions();
        return TG_OK;
    }
    return run_command(r, comm);
}

static tg_status serve(int count, char *const *words, tg_comm *comm)
{
    request r = {0};
    if (count) r.status = parse(&r, count, words);
    tg_status status = join_ranks(&r, comm);
    const int *style = setting_of(&r, "progress");
    if (!comm->rank) tg_progress_set_style(style ? (tg_progress_style)*style : TG_PROGRESS_AUTO, comm->mpi);
    if (!status) status = dispatch(&r, count, words, comm);
    tg_progress_clear();
    tg_arguments_destroy(&r.arguments);
    return status;
}

/* The build runs these two, perhaps in a job's shell, so they must not look for other ranks. */
static bool wants_reference(int count, char *const *words)
{
    return count && (!strcmp(words[0], "--manual") || !strcmp(words[0], "--completion"));
}

static tg_status print_reference(int count, char *const *words)
{
    const tg_commands all = {commands, TG_COUNT(commands)};
    if (strcmp(words[0], "--manual") != 0) return tg_print_completion(all, count > 1 ? words[1] : "");
    tg_print_manual(all);
    return TG_OK;
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* a file size limit then fails the write, which is reported */
    tg_signal_catch(SIGUSR1); /* a warning that comes while MPI starts must not kill */
    tg_io_start();
    tg_comm comm = {.size = 1, .host_size = 1};
    tg_status status = wants_reference(argc - 1, argv + 1) ? print_reference(argc - 1, argv + 1)
                                                           : serve(argc - 1, argv + 1, &comm);
    if ((fflush(stdout) || ferror(stdout)) && !status)
        status = tg_fail(TG_FAILED, "cannot write to standard output: %s", strerror(errno));
    status = tg_comm_agree(&comm, status);
    if (status) tg_comm_note(&comm, "tgpipe: %s%s", status == TG_STOPPED ? "" : "error: ", tg_message());
    tg_comm_destroy(&comm);
    return (int)status;
}
