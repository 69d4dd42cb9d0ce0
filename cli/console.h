/* Standard output and standard error: the pager, colour, warnings and the progress bar. */
#pragma once

#include "base/notifier.h"
#include "base/text.h"

struct common_options;

MUST_CHECK struct error *console_configure(const struct common_options *common);

/* Standard output as it is. A closed pipe ends the program quietly. */
struct sink *console_output(void);
/* The same, through a pager if it is a terminal. The pager starts with the first write. */
struct sink *console_paged_output(void);

bool console_is_terminal(void);
/* Follows the terminal, NO_COLOR and --color. */
bool console_wants_color(void);

/* Writes to standard error, following -q and -v. */
const struct notifier *console_notifier(void);

/* While a full-screen view is up, notices wait and there is no progress bar. */
void console_hold_notices(bool hold);

/* Waits for the pager, and prints the notices that were waiting. */
void console_finish(void);

void console_print_error(const struct error *error);
