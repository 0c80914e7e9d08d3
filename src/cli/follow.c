/* Each line is a table of its own, below the header if there is one, so no answer depends on how the lines
 * arrive. The library reads it as standard input, whose place a file in memory takes. */
#include "cli/follow.h"

#include <errno.h>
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
    char *line;
    size_t capacity;
    off_t header_bytes; /* at the start of the file in memory */
    long long lines, refused;
    bool has_begun, has_printed;
} follower;

static const tgpipe_table *from_start(const follower *f)
{
    static const tgpipe_table table = {.path = "-"};
    if (f->is_reader) lseek(STDIN_FILENO, 0, SEEK_SET);
    return &table;
}

/* ---- Lines ---- */

static int replace_standard_input(follower *f)
{
    const int original = dup(STDIN_FILENO), memory = memfd_create("line", 0);
    f->input = original < 0 ? NULL : fdopen(original, "r");
    const int fault = !f->input || memory < 0 || dup2(memory, STDIN_FILENO) < 0 ? errno : 0;
    if (memory >= 0) close(memory);
    return fault;
}

/* Gives 0, EOF or an errno. */
static int read_line(follower *f)
{
    const int fault = f->input ? 0 : replace_standard_input(f);
    if (fault) return fault;
    ssize_t length = 0;
    do {
        length = getline(&f->line, &f->capacity, f->input);
        if (length < 0) return feof(f->input) ? EOF : errno;
        f->lines++;
    } while (strspn(f->line, " \t\r\n") == (size_t)length);
    const bool put = !ftruncate(STDIN_FILENO, f->header_bytes) &&
                     pwrite(STDIN_FILENO, f->line, (size_t)length, f->header_bytes) == length;
    return put ? 0 : errno;
}

/* The library counts the lines of its own small table. */
static void report_refusal(follower *f)
{
    static const char place[] = "standard input, line ";
    const char *cause = tgpipe_message();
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
    return tgpipe_score(f->predictor, from_start(f), ranks ? NULL : f->invocation->options[0], answers);
}

/* Replaces the event's score with what its source is likeliest to do next. */
static tgpipe_status rank(const follower *f, tgpipe_answers **answers)
{
    const tg_invocation *in = f->invocation;
    tgpipe_answers *event = *answers;
    const char *id = tgpipe_answers_text(event, 0, "source");
    const tgpipe_table source = {
        .columns = &(tgpipe_column){"id", TGPIPE_TEXT, (const void *)&id}, 1, id != NULL};
    tgpipe_table candidates;
    const tgpipe_status status =
        tgpipe_top(f->predictor, &source, tg_flag_table(in, "candidates", &candidates),
                   (int64_t)strtod(tg_flag(in, "top"), NULL), in->options[0], answers);
    tgpipe_answers_destroy(event);
    return status;
}

/* A first line is a header if it has no rows. */
static bool take_header(follower *f)
{
    tgpipe_answers *answers = NULL;
    tg_display_set_notes(TG_NO_NOTES);
    const bool is_header = !score(f, &answers) && !tgpipe_answers_rows(answers);
    tg_display_set_notes(TG_ONLY_WARNINGS);
    tgpipe_answers_destroy(answers);
    if (is_header && f->is_reader) f->header_bytes = lseek(STDIN_FILENO, 0, SEEK_END);
    return tg_from_rank_0(f->invocation, is_header);
}

/* A score is of the time before its event, so that may be added first, which checks it. */
static tgpipe_status take_line(follower *f, bool *printed)
{
    tgpipe_answers *answers = NULL;
    const char *const options[] = {tg_flag(f->invocation, "allow-jumps") ? "allow-jumps" : NULL, NULL};
    tgpipe_status status = tgpipe_predictor_add(f->predictor, from_start(f), NULL, options);
    if (status == TGPIPE_BAD_INPUT) {
        report_refusal(f);
        return TGPIPE_OK;
    }
    if (!status) status = score(f, &answers);
    if (!status && tg_flag(f->invocation, "top")) status = rank(f, &answers);
    if (!status && f->is_reader) *printed = print(f, answers);
    tgpipe_answers_destroy(answers);
    return status;
}

static tgpipe_status take_lines(follower *f)
{
    tgpipe_status status = TGPIPE_OK;
    for (bool printed = true; !status; f->has_begun = true) {
        const int fault = tg_from_rank_0(f->invocation, !f->is_reader ? 0 : printed ? read_line(f) : EOF);
        if (fault) return fault == EOF ? TGPIPE_OK : tg_usage_error(strerror(fault));
        if (f->has_begun || !take_header(f)) status = take_line(f, &printed);
    }
    return status;
}

/* Saving at the start shows at once whether that can be done. */
tgpipe_status tg_follow(const tg_invocation *invocation, tgpipe_predictor *predictor)
{
    static const char *const force[] = {"force", NULL};
    follower f = {invocation, predictor, .is_reader = !tgpipe_context_rank(invocation->context)};
    const char *folder = tg_flag(invocation, "save");
    tgpipe_status status =
        folder ? tgpipe_predictor_save(predictor, folder, tg_flag(invocation, "force") ? force : NULL)
               : TGPIPE_OK;
    if (!status) status = take_lines(&f);
    tg_display_set_notes(TG_ALL_NOTES);
    if (!status && folder) status = tgpipe_predictor_save(predictor, folder, force);
    if (f.input) fclose(f.input);
    free(f.line);
    char message[64];
    snprintf(message, sizeof message, "%lld of the lines %s left out", f.refused,
             f.refused == 1 ? "was" : "were");
    return status || !f.refused ? status : tg_usage_error(message);
}
