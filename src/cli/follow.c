/* Each line is a table of its own, below the header if there is one, so no answer depends on how the lines
 * arrive. The library reads it as standard input, whose place a file in memory takes. */
#include "cli/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/display.h"
#include "cli/query.h"

typedef struct {
    const tg_invocation *invocation;
    tgpipe_predictor *predictor;
    bool is_reader; /* rank 0 */
    FILE *input;
    char *line; /* the reader's */
    size_t capacity;
    off_t header_bytes; /* at the start of the file in memory */
    long long lines;
    int refused;
    bool has_header, has_printed;
    bool is_label; /* the line had the prefix of those */
} follower;

static const tgpipe_table *from_start(const follower *f)
{
    static const tgpipe_table table = {.path = "-"};
    if (f->is_reader) lseek(STDIN_FILENO, 0, SEEK_SET);
    return &table;
}

/* ---- Signals ---- */

static struct {
    pthread_t reader;
    volatile sig_atomic_t input, has_come;
} stop = {.input = -1};

/* A read that is under way begins again, and then meets the end of its input. */
static void end_input(int number)
{
    const int cause = errno, empty = stop.input < 0 ? -1 : open("/dev/null", O_RDONLY);
    if (empty >= 0) dup2(empty, stop.input), close(empty);
    stop.has_come = true;
    if (!pthread_equal(pthread_self(), stop.reader)) pthread_kill(stop.reader, number);
    errno = cause;
}

static void end_input_on_signals(void)
{
    const struct sigaction action = {.sa_handler = end_input, .sa_flags = SA_RESTART};
    stop.reader = pthread_self();
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

/* ---- Lines ---- */

static int replace_standard_input(follower *f)
{
    const int original = dup(STDIN_FILENO), memory = memfd_create("line", 0);
    f->input = original < 0 ? NULL : fdopen(original, "r");
    const int fault = !f->input || memory < 0 || dup2(memory, STDIN_FILENO) < 0 ? errno : 0;
    if (memory >= 0) close(memory);
    stop.input = original;
    return fault;
}

/* Gives 0, EOF or an errno. */
static int read_line(follower *f)
{
    const int fault = f->input ? 0 : replace_standard_input(f);
    if (fault) return fault;
    ssize_t length = 0;
    do {
        length = stop.has_come ? -1 : getline(&f->line, &f->capacity, f->input);
        if (stop.has_come) return EOF;
        if (length < 0) return feof(f->input) ? EOF : errno;
        f->lines++;
    } while (strspn(f->line, " \t\r\n") == (size_t)length);
    if (f->lines == 1 && memchr(f->line, '\0', (size_t)length)) return EILSEQ;
    const char *prefix = tg_flag(f->invocation, "label-prefix");
    f->is_label = prefix && !strncmp(f->line, prefix, strlen(prefix));
    const size_t skipped = f->is_label ? strlen(prefix) : 0;
    length -= (ssize_t)skipped;
    const bool put = !ftruncate(STDIN_FILENO, f->header_bytes) &&
                     pwrite(STDIN_FILENO, f->line + skipped, (size_t)length, f->header_bytes) == length;
    return put ? 0 : errno;
}

/* The library counts the lines of its own small table. */
static void report_refusal(follower *f, const char *cause)
{
    static const char place[] = "standard input, line ";
    if (!strncmp(cause, place, strlen(place)))
        cause += strlen(place) + strspn(cause + strlen(place), "0123456789:, ");
    if (f->is_reader) fprintf(stderr, "tgpipe: line %lld is left out: %s\n", f->lines, cause);
    f->refused++;
}

/* ---- Answers ---- */

/* Only the first have a header. Gives whether all was written. */
static bool print(follower *f, const tgpipe_answers *answers)
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *memory = open_memstream(&text, &bytes);
    if (memory) tgpipe_answers_write_csv(answers, memory);
    const char *header_end = memory && !fclose(memory) ? strchr(text, '\n') : NULL;
    const bool written =
        header_end && fputs(f->has_printed ? header_end + 1 : text, stdout) >= 0 && !fflush(stdout);
    f->has_printed = true;
    free(text);
    return written;
}

static tgpipe_status score(const follower *f, tgpipe_answers **answers)
{
    const bool ranks = tg_flag(f->invocation, "top");
    return tgpipe_score(f->predictor, NULL, ranks ? NULL : f->invocation->options[0], answers);
}

/* Replaces the event's score with what its source is likeliest to do next, of its type or of that of --type.
 */
static tgpipe_status rank(const follower *f, tgpipe_answers **answers)
{
    const tg_invocation *in = f->invocation;
    tgpipe_answers *event = *answers;
    const char *id = tgpipe_answers_text(event, 0, "source");
    char *copy = id ? strdup(id) : NULL;
    const char *type = tg_flag(in, "type") ? NULL : tgpipe_answers_text(event, 0, "type");
    const tgpipe_column columns[] = {{"id", TGPIPE_TEXT, (const void *)&copy},
                                     {"type", TGPIPE_TEXT, (const void *)&type}};
    const tgpipe_table source = {.columns = columns, type ? 2 : 1, id != NULL};
    tgpipe_table candidates;
    const tgpipe_status status =
        tgpipe_top(f->predictor, &source, tg_flag_table(in, "candidates", &candidates),
                   (int64_t)strtod(tg_flag(in, "top"), NULL), in->options[0], answers);
    tgpipe_answers_destroy(event);
    free(copy);
    return status;
}

/* Adds the line's event, or sets its label. */
static tgpipe_status apply(const follower *f, bool is_label)
{
    static const char *const names[] = {"time-format", "delimiter", "decimal", "encoding", "missing"};
    enum { OF_EVENTS = sizeof names / sizeof *names, OF_LABELS = OF_EVENTS - 1 };
    char texts[OF_EVENTS][256];
    const char *options[OF_EVENTS + 2] = {NULL}, **next = options;
    for (int i = 0; i < (is_label ? OF_LABELS : OF_EVENTS); i++) {
        const char *value = tg_flag(f->invocation, names[i]);
        if (!value) continue;
        snprintf(texts[i], sizeof texts[i], "%s=%s", names[i], value);
        *next++ = texts[i];
    }
    if (tg_flag(f->invocation, "allow-jumps")) *next = "allow-jumps";
    return is_label ? tgpipe_predictor_label(f->predictor, from_start(f), options)
                    : tgpipe_predictor_add(f->predictor, from_start(f), NULL, options);
}

/* The header, and the comments above it, stay above all later lines. Below it, an id may be a hashtag. */
static void take_other_line(follower *f)
{
    const size_t marks = strspn(f->line, "#%");
    if (!f->has_header && !f->has_printed) {
        f->header_bytes = lseek(STDIN_FILENO, 0, SEEK_END);
        f->has_header = !marks;
    } else if (marks && !strchr(" \t\r\n", f->line[marks])) {
        report_refusal(f,
                       "it begins like a comment; for ids that do, import the data set with --no-comments");
    }
}

/* A score is of the time before its event, so that is added first, and the line is read only once. */
static tgpipe_status take_line(follower *f, bool *printed)
{
    tgpipe_answers *answers = NULL;
    tg_display_set_notes(TG_ONLY_WARNINGS);
    const bool is_label =
        tg_flag(f->invocation, "label-prefix") && tg_from_rank_0(f->invocation, f->is_label);
    tgpipe_status status = apply(f, is_label);
    if (status == TGPIPE_BAD_INPUT) {
        report_refusal(f, tgpipe_message());
        return TGPIPE_OK;
    }
    if (is_label) return status;
    tg_display_set_notes(TG_NO_NOTES);
    if (!status) status = score(f, &answers);
    const bool is_event = !status && tg_from_rank_0(f->invocation, tgpipe_answers_rows(answers) > 0);
    if (is_event && tg_flag(f->invocation, "top")) status = rank(f, &answers);
    if (is_event && !status && f->is_reader) *printed = print(f, answers);
    if (!is_event && !status && f->line) take_other_line(f);
    tgpipe_answers_destroy(answers);
    return status;
}

static tgpipe_status take_lines(follower *f)
{
    tgpipe_status status = TGPIPE_OK;
    for (bool printed = true; !status;) {
        const int fault = tg_from_rank_0(f->invocation, !f->is_reader ? 0 : printed ? read_line(f) : EOF);
        if (fault == EILSEQ)
            return tg_usage_error(
                "--follow can't divide UTF-16 into lines; pass it through iconv -f UTF-16 -t UTF-8");
        if (fault) return fault == EOF ? TGPIPE_OK : tg_usage_error(strerror(fault));
        status = take_line(f, &printed);
    }
    return status;
}

static const char *const force[] = {"force", NULL};

/* What was added is saved after a failure too, and that failure is the one to report. */
static tgpipe_status save_after(tgpipe_status status, const follower *f, const char *folder)
{
    char *cause = status ? strdup(tgpipe_message()) : NULL;
    const tgpipe_status saved = tgpipe_predictor_save(f->predictor, folder, force);
    if (status && saved && f->is_reader)
        fprintf(stderr, "tgpipe: the new events are not saved: %s\n", tgpipe_message());
    if (cause) tg_usage_error(cause);
    free(cause);
    return status ? status : saved;
}

/* Saving at the start shows at once whether that can be done. */
tgpipe_status tg_follow(const tg_invocation *invocation, tgpipe_predictor *predictor)
{
    follower f = {invocation, predictor, .is_reader = !tgpipe_context_rank(invocation->context)};
    const char *folder = tg_flag(invocation, "save");
    tgpipe_status status =
        folder ? tgpipe_predictor_save(predictor, folder, tg_flag(invocation, "force") ? force : NULL)
               : TGPIPE_OK;
    if (status) return status;
    if (folder) end_input_on_signals();
    status = take_lines(&f);
    stop.input = -1;
    tg_display_set_notes(TG_ALL_NOTES);
    if (folder) status = save_after(status, &f, folder);
    if (f.input) fclose(f.input);
    free(f.line);
    if (!status) f.refused = tg_from_rank_0(invocation, f.refused);
    char message[64];
    snprintf(message, sizeof message, "%d of the lines %s left out", f.refused,
             f.refused == 1 ? "was" : "were");
    return status || !f.refused ? status : tg_usage_error(message);
}
