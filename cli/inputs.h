/* Several recordings at once, each with a session of its own. */
#pragma once

#include "cli/common.h"

/* A zeroed one is closed. */
struct inputs {
	VEC(struct input) list;
	VEC(struct session *) sessions; /* after inputs_start() */
};

/* With no paths, opens the usual input. */
MUST_CHECK struct error *inputs_open(const struct common_options *common,
				     const struct strings *paths, struct inputs *inputs);
/* Sessions for views of stacks. `with_lines` brings inlined frames too, unless --no-inline. */
MUST_CHECK struct error *inputs_start(const struct common_options *common, bool with_lines,
				      struct inputs *inputs);
void inputs_warn(const struct inputs *inputs);
void inputs_close(struct inputs *inputs);

/* The recordings that a verb compares: those named, filled up from perf.data.old and perf.data. */
MUST_CHECK struct error *compared_paths(const struct invocation *invocation, struct strings *paths);
/* Those of -i, then the arguments. */
MUST_CHECK struct error *named_paths(const struct invocation *invocation, struct strings *paths);
