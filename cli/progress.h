/*
 * One line on a terminal's standard error that shows how long work is going. The work only reports
 * where it is. A thread draws the line, so that its clock goes on through steps that report
 * nothing. The thread starts at the first report, and waits a moment, which spares quick work any
 * line.
 */
#pragma once

#include "base/macros.h"

/*
 * Until this is called, reports are dropped. Call it before any other thread starts. With
 * `fills_gaps` the line stays between activities, which suits a verb that never waits for its user.
 */
void progress_enable(bool fills_gaps);

/* As for struct notifier, from any thread. */
void progress_report(const char *activity, uint64_t done, uint64_t total);

/* These enclose other writes to standard error. The first erases the line. */
void progress_suspend(void);
void progress_resume(void);

/* Erases the line for good. A signal handler may call it. */
void progress_end(void);
/* Ends it if what is written to `fd` may reach the screen: on a terminal, or through a pipe. */
void progress_yield_to(int fd);
