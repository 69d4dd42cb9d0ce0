/*
 * The console owns standard output and standard error: the pager, colour, warnings and the progress
 * bar. The notifier may be called from any thread. One thread at a time writes the output.
 */
#pragma once

#include "base/notifier.h"
#include "base/text.h"

struct common_options;

/* Applies -q, -v, --color and --no-pager. Call it before any other thread starts. */
MUST_CHECK struct error *console_configure(const struct common_options *common);
/* Shows the notifier's progress, unless -q was given or standard error is no terminal. */
void console_show_progress(bool reads_recordings);

/* Writes straight to standard output. A closed pipe gives EPIPE, on which main() exits quietly. */
struct sink *console_output(void);
/*
 * Writes to standard output, through a pager if that is a terminal. The first write to either of
 * the two sinks decides whether a pager starts.
 */
struct sink *console_paged_output(void);

bool console_is_terminal(void);
/* Obeys --color, or else colours only a capable terminal, and only without NO_COLOR. */
bool console_wants_color(void);

/* Returns a notifier that writes to standard error, and obeys -q and -v. */
const struct notifier *console_notifier(void);

/*
 * While `hold` is set, as for a full-screen view, notices are kept back.
 * console_finish() prints them.
 */
void console_hold_notices(bool hold);

/* Ends the progress line, waits for the user to quit the pager, then prints the notices that were
 * kept back. */
void console_finish(void);

void console_print_error(const struct error *error);
