#include "base/progress.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/status.h"
#include "base/system.h"
#include "base/text.h"

const char *const tg_progress_names[] = {"auto", "bar", "lines", "none", NULL};

static const double bar_delay = 1, bar_period = 0.1, line_period = 10;
enum { USUAL_COLUMNS = 80, BAR_WIDTH = 20 };

static struct {
    tg_progress_style style;
    int columns;
    double shown;
    bool drawn;
} display = {.style = TG_PROGRESS_NONE};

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

void tg_progress_set_style(tg_progress_style style, bool started)
{
    int columns = columns_of(STDERR_FILENO);
    if (!columns && started) columns = launcher_columns();
    display.style = style != TG_PROGRESS_AUTO ? style : columns ? TG_PROGRESS_BAR : TG_PROGRESS_LINES;
    display.columns = columns ? columns : USUAL_COLUMNS;
    display.shown = tg_seconds();
}

tg_progress tg_progress_begin(const char *label, int64_t total, const char *items)
{
    tg_progress progress = {.items = items, .total = (double)total, .began = tg_seconds()};
    snprintf(progress.label, sizeof progress.label, "%s", label);
    return progress;
}

/* The time since the last line counts across pieces of work, so that many short ones aren't silent. */
static bool is_due(const tg_progress *progress, double now)
{
    if (display.style != TG_PROGRESS_BAR) return now - display.shown >= line_period;
    if (display.drawn) return now - display.shown >= bar_period;
    return progress->at_once || now - progress->began >= bar_delay;
}

void tg_progress_show(const tg_progress *progress, double done)
{
    if (display.style == TG_PROGRESS_NONE || done <= progress->earlier) return;
    const double now = tg_seconds();
    if (!is_due(progress, now)) return;
    const bool bar = display.style == TG_PROGRESS_BAR;
    const double rate = (done - progress->earlier) / (now - progress->began);
    char line[192];
    if (done <= progress->total) {
        char gauge[BAR_WIDTH + 4] = "";
        if (bar) snprintf(gauge, sizeof gauge, " [%*s]", BAR_WIDTH, "");
        if (bar) memset(gauge + 2, '#', (size_t)(BAR_WIDTH * done / progress->total));
        snprintf(line, sizeof line, "%s%s %3d%%  %s %s/s  %s left", progress->label, gauge,
                 (int)(100 * done / progress->total), tg_count_text((int64_t)rate).text, progress->items,
                 tg_duration_text((progress->total - done) / rate).text);
    } else {
        snprintf(line, sizeof line, "%s  %s %s so far", progress->label, tg_count_text((int64_t)done).text,
                 progress->items);
    }
    if (bar)
        fprintf(stderr, "\r%.*s\033[K", display.columns - 1, line);
    else
        tg_note("%s", line);
    display.shown = now;
    display.drawn = bar;
}

void tg_progress_clear(void)
{
    if (display.drawn) fputs("\r\033[K", stderr);
    display.drawn = false;
}
