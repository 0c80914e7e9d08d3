/* The program's log and progress display: results on standard output, and the rest on standard error, with a
 * bar on a terminal and a plain line now and then in a log file. */
#pragma once

#include "tgpipe.h"

typedef enum { TG_PROGRESS_AUTO, TG_PROGRESS_BAR, TG_PROGRESS_LINES, TG_PROGRESS_NONE } tg_progress_style;

/* The flag --progress, whose choices are those styles. */
extern const tgpipe_option tg_progress_option;

/* For the rank that shows progress. One that a launcher `started` asks for that one's terminal. */
void tg_display_set_style(tg_progress_style style, bool started);

/* For a command whose standard output is to hold something else. */
void tg_display_omit_results(void);

/* Which notes are shown from now on. Progress goes with all. */
typedef enum { TG_ALL_NOTES, TG_ONLY_WARNINGS, TG_NO_NOTES } tg_shown_notes;
void tg_display_set_notes(tg_shown_notes notes);

/* The callbacks of a tgpipe_client. */
void tg_display_log(void *unused, tgpipe_log_level level, const char *line);
void tg_display_progress(void *unused, const tgpipe_progress *progress);
