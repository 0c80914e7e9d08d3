/* Picks the command, runs it, and reports a failure once. */
#include "cli/command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/names.h"
#include "base/signals.h"
#include "io/library.h"

static const tg_command *const commands[] = {
    &tg_import_command, &tg_generate_command, &tg_inspect_command, &tg_partition_command,
    &tg_train_command,  &tg_describe_command, &tg_selftest_command};

static void print_overview(FILE *out)
{
    fprintf(out,
            "usage: tgpipe COMMAND [flags]\n\nTrains temporal graph neural networks, alone or under mpirun "
            "and srun.\n\n");
    for (int i = 0; i < TG_COUNT(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fprintf(out,
            "\n`tgpipe COMMAND --help` lists a command's flags, and `tgpipe --version` gives the release.\n");
}

static tg_status run_command(const tg_command *command, int count, char *const *words, tg_comm *comm)
{
    tg_arguments arguments;
    tg_status status = tg_comm_agree(comm, tg_arguments_parse(&arguments, command, count, words));
    if (!status && arguments.wants_help) {
        if (!comm->rank) tg_command_print_help(command, stdout);
    } else if (!status && (command->parallel || !comm->rank)) {
        status = command->run(arguments.settings, comm);
    }
    tg_arguments_destroy(&arguments);
    return status;
}

static tg_status dispatch(int count, char *const *words, tg_comm *comm)
{
    if (!count) {
        if (!comm->rank) print_overview(stderr);
        return tg_fail(TG_BAD_INPUT, "no command was given");
    }
    if (!strcmp(words[0], "--help") || !strcmp(words[0], "-h") || !strcmp(words[0], "help")) {
        if (!comm->rank) print_overview(stdout);
        return TG_OK;
    }
    if (!strcmp(words[0], "--version")) {
        if (!comm->rank) printf("tgpipe %s\n", TG_VERSION);
        return TG_OK;
    }
    const char *names[TG_COUNT(commands) + 1] = {0};
    for (int i = 0; i < TG_COUNT(commands); i++) names[i] = commands[i]->name;
    int index = 0;
    const tg_status status = tg_names_find(names, words[0], "command", &index);
    return status ? status : run_command(commands[index], count - 1, words + 1, comm);
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* a file size limit then fails the write, which is reported */
    tg_signal_catch(SIGUSR1); /* a warning that comes while MPI starts must not kill */
    tg_io_start();
    tg_comm comm;
    tg_status status = tg_comm_create(&comm);
    if (!status) status = dispatch(argc - 1, argv + 1, &comm);
    if ((fflush(stdout) || ferror(stdout)) && !status)
        status = tg_fail(TG_FAILED, "cannot write to standard output: %s", strerror(errno));
    status = tg_comm_agree(&comm, status);
    if (status) tg_comm_note(&comm, "tgpipe: %s%s", status == TG_STOPPED ? "" : "error: ", tg_message());
    tg_comm_destroy(&comm);
    return (int)status;
}
