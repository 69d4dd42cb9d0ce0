/* `sched timehist`: a line for each time that a task leaves a CPU, and a summary by task. */
#pragma once

#include "session/session.h"

struct timehist_style {
	bool shows_runs, shows_summary;
	bool wakeups, migrations; /* get lines of their own */
	bool next, state, priority, cpu_visual;
	bool stacks;
	unsigned max_stack;
	const char *pids,
		*tids; /* a wake-up or a move is shown if either of its threads is chosen */
};

/* Sets what a session needs for timehist_print(). */
void timehist_plan(const struct timehist_style *style, struct session_options *options);
MUST_CHECK struct error *timehist_print(struct session *session, const struct timehist_style *style,
					struct sink *sink);
