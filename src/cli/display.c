#include "cli/display.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

static const char *const style_names[] = {"auto", "bar", "lines", "none", NULL};
const tgpipe_option tg_progress_option = {
    "progress",
    .type = TGPIPE_OPTION_CHOICE,
    .heading = "Watching the job",
    .default_value = "auto",
    .choices = style_names,
    .help = "auto is a bar on a terminal, and a line every ten seconds elsewhere"};

static const double bar_delay = 1, bar_period = 0.1, line_period = 10;
enum { USUAL_COLUMNS = 80, BAR_WIDTH = 20 };

static struct {
    tg_progress_style style;
    int columns;
    double shown;
    bool drawn, omits_results;
    tg_shown_notes notes;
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

void tg_display_set_style(tg_progress_style style, bool started)
{
    int columns = columns_of(STDERR_FILENO);
    if (!columns && started) columns = launcher_columns();
    display.style = style != TG_PROGRESS_AUTO ? style : columns ? TG_PROGRESS_BAR : TG_PROGRESS_LINES;
    display.columns = columns ? columns : USUAL_COLUMNS;
    display.shown = tg_seconds();
}

void tg_display_omit_results(void)
{
    display.omits_results = true;
}

void tg_display_set_notes(tg_shown_notes notes)
{
    display.notes = notes;
}

static void erase_bar(void)
{
    if (display.drawn) fputs("\r\033[K", stderr);
    display.drawn = false;
}

void tg_display_log(void *unused, tgpipe_log_level level, const char *line)
{
    (void)unused;
    if (level == TGPIPE_LOG_RESULT && display.omits_results) return;
    const tg_shown_notes needs =
        strncmp(line, "warning", strlen("warning")) ? TG_ALL_NOTES : TG_ONLY_WARNINGS;
    if (level == TGPIPE_LOG_NOTE && display.notes > needs) return;
    FILE *out = level == TGPIPE_LOG_RESULT ? stdout : stderr;
    erase_bar();
    fprintf(out, "%s%s\n", level == TGPIPE_LOG_FATAL ? "tgpipe: error: " : "", line);
    fflush(out);
}

/* The time since the last line counts across pieces of work, so that many short ones aren't silent. */
static bool is_due(const tgpipe_progress *progress, double now)
{
    if (display.style != TG_PROGRESS_BAR) return now - display.shown >= line_period;
    if (display.drawn) return now - display.shown >= bar_period;
    return progress->is_pass || progress->seconds >= bar_delay;
}

void tg_display_progress(void *unused, const tgpipe_progress *p)
{
    (void)unused;
    if (!p) erase_bar();
    const double now = tg_seconds();
    if (!p || display.notes || display.style == TG_PROGRESS_NONE || !is_due(p, now)) return;
    const bool bar = display.style == TG_PROGRESS_BAR;
    char line[192];
    if (p->done <= p->total) {
        char gauge[BAR_WIDTH + 4] = "";
        if (bar) snprintf(gauge, sizeof gauge, " [%*s]", BAR_WIDTH, "");
        if (bar) memset(gauge + 2, '#', (size_t)(BAR_WIDTH * p->done / p->total));
        snprintf(line, sizeof line, "%s%s %3d%%  %s %s/s  %s left", p->label, gauge,
                 (int)(100 * p->done / p->total), tg_count_text((int64_t)p->rate).text, p->items,
                 tg_duration_text((p->total - p->done) / p->rate).text);
    } else {
        snprintf(line, sizeof line, "%s  %s %s so far", p->label, tg_count_text((int64_t)p->done).text,
                 p->items);
    }
    if (bar)
        fprintf(stderr, "\r%.*s\033[K", display.columns - 1, line);
    else
        fprintf(stderr, "%s\n", line);
    display.shown = now;
    display.drawn = bar;
}
