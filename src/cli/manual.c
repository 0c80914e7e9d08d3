/* tgpipe --manual */
#include "cli/about.h"

static const char opening[] =
    ".TH TGPIPE 1 \"\" \"tgpipe " TG_VERSION "\"\n.nh\n.ad l\n"
    ".SH NAME\ntgpipe \\- train temporal graph neural networks, on one machine or a cluster\n"
    ".SH SYNOPSIS\n.B tgpipe\n.I COMMAND\n.RI [ flags ]\n.br\n"
    ".B tgpipe\n\\fB\\-\\-help\\fR | \\fB\\-\\-version\\fR | \\fB\\-\\-manual\\fR | \\fB\\-\\-completion\\fR "
    "bash|zsh|fish\n"
    ".SH DESCRIPTION\ntgpipe learns from a stream of timestamped interactions. It runs alone, or as several "
    "ranks under\n"
    ".BR mpirun (1)\nor\n.BR srun (1).\n"
    "Each rank holds a part of the graph and uses one GPU, or its CPU cores where there is none.\n"
    "Results go to standard output, and messages to standard error.\n"
    ".SH EXAMPLES\n.nf\ntgpipe import events.csv \\-o events.h5\n"
    "mpirun \\-n 2 tgpipe train events.h5 \\-\\-epochs 10 \\-o run\ntgpipe inspect run\n.fi\n";

static const char closing[] =
    ".SH ENVIRONMENT\n.TP\n.B OMP_NUM_THREADS\nThe default of \\fB\\-\\-threads\\fR.\n"
    ".TP\n.B TGPIPE_CUDA_MODULE\nThe CUDA backend, if it is not where it was built or installed.\n"
    ".SH EXIT STATUS\n.TP\n0\nDone.\n.TP\n1\nFailed.\n.TP\n2\nBad usage or input.\n"
    ".TP\n75\nStopped early, with a checkpoint to resume from.\n"
    ".SH FILES\nUnder the installation's prefix:\n.TP\n.I share/doc/tgpipe\nThe full manual.\n"
    ".TP\n.I share/tgpipe/jobscripts\nThe quick start, and templates for SLURM and mpirun.\n";

/* Text that roff takes literally, wherever in a line it stands. */
static void put(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        switch (*text) {
        case '\\': fputs("\\e", stdout); break;
        case '-': fputs("\\-", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '`': fputs("\\(ga", stdout); break;
        case '|': fputs("|\\:", stdout); break;
        default: putchar(*text);
        }
    }
}

static void put_option(const tg_option *option)
{
    char value[256];
    tg_option_value_text(option, value, sizeof value);
    fputs(".TP\n\\fB", stdout);
    if (option->letter) printf("\\-%c\\fR, \\fB", option->letter);
    if (option->name) {
        put("--");
        put(option->name);
        putchar(' ');
    }
    fputs("\\fI", stdout);
    put(value);
    puts("\\fR");
    put(option->help);
    if (option->fallback) {
        put(" (default: ");
        put(option->fallback);
        putchar(')');
    }
    putchar('\n');
}

static void put_command(const tg_command *command)
{
    tg_option_list list;
    tg_command_offer(command, &list);
    char usage[256];
    tg_command_usage(command, usage, sizeof usage);
    printf(".SH tgpipe %s\n\\fB", command->name);
    put(usage);
    puts("\\fR\n.PP");
    put(command->summary);
    puts(".");
    for (int i = 0; i < list.count; i++) {
        const char *heading = tg_heading_before(&list, i);
        if (heading) printf(".SS %s\n", heading);
        put_option(&list.options[i]);
    }
}

void tg_print_manual(tg_commands commands)
{
    fputs(opening, stdout);
    for (int i = 0; i < commands.count; i++) put_command(commands.at[i]);
    fputs(closing, stdout);
}
