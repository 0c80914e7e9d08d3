#include "train/pipeline/progress.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

const char *const tg_progress_names[] = {"auto", "bar", "lines", "none", NULL};

static const double bar_period = 0.1, line_period = 10;
enum { USUAL_COLUMNS = 80, BAR_WIDTH = 20 };

/* The width of the terminal behind a descriptor, or 0 if it is none. */
static int columns_of(int descriptor)
{
    struct winsize size;
    if (!isatty(descriptor)) return 0;
    return ioctl(descriptor, TIOCGWINSZ, &size) || !size.ws_col ? USUAL_COLUMNS : size.ws_col;
}

/* mpirun gives its ranks a pipe and copies that to its own standard error, so that is the one to ask. */
static int launcher_columns(void)
{
    struct stat own, theirs;
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/fd/%d", (long)getppid(), STDERR_FILENO);
    if (fstat(STDERR_FILENO, &own) || !S_ISFIFO(own.st_mode) || stat(path, &theirs) ||
        !S_ISCHR(theirs.st_mode))
        return 0;
    const int descriptor = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) return 0;
    const int columns = columns_of(descriptor);
    close(descriptor);
    return columns;
}

tg_progress tg_progress_for(tg_progress_style style, const tg_comm *comm)
{
    if (comm->rank) return (tg_progress){.style = TG_PROGRESS_NONE};
    int columns = columns_of(STDERR_FILENO);
    if (!columns && comm->mpi) columns = launcher_columns();
    if (style == TG_PROGRESS_AUTO) style = columns ? TG_PROGRESS_BAR : TG_PROGRESS_LINES;
    return (tg_progress){.style = style, .columns = columns ? columns : USUAL_COLUMNS};
}

void tg_progress_begin(tg_progress *progress, const char *label, int64_t events)
{
    snprintf(progress->label, sizeof progress->label, "%s", label);
    progress->total = events;
    progress->earlier = 0;
    progress->began = progress->shown = tg_seconds();
}

void tg_progress_show(tg_progress *progress, int64_t events_done)
{
    const double now = tg_seconds();
    const bool bar = progress->style == TG_PROGRESS_BAR;
    const bool due = now - progress->shown >= (bar ? bar_period : line_period) || (bar && !progress->drawn);
    if (progress->style == TG_PROGRESS_NONE || !due || !events_done) return;
    progress->shown = now;

    const double rate = (double)(events_done - progress->earlier) / (now - progress->began);
    char gauge[BAR_WIDTH + 4] = "", line[192];
    if (bar) {
        snprintf(gauge, sizeof gauge, " [%*s]", BAR_WIDTH, "");
        memset(gauge + 2, '#', (size_t)(BAR_WIDTH * events_done / progress->total));
    }
    snprintf(line, sizeof line, "%s%s %3d%%  %s events/s  %s left", progress->label, gauge,
             (int)(100 * events_done / progress->total), tg_count_text((int64_t)rate).text,
             tg_duration_text((double)(progress->total - events_done) / rate).text);
    if (bar)
        fprintf(stderr, "\r%.*s\033[K", progress->columns - 1, line);
    else
        tg_note("%s", line);
    progress->drawn = bar;
}

void tg_progress_end(tg_progress *progress)
{
    if (progress->drawn) fputs("\r\033[K", stderr);
    progress->drawn = false;
}
