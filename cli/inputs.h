/* The recordings of the verbs that take several: report, flamegraph, export and diff. */
#pragma once

#include "cli/common.h"
#include "input/input_set.h"

/* The help of -i in the verbs that have FLAGS_MERGE. */
#define MERGED_INPUT_HELP                                                                              \
	{                                                                                              \
		"input",                                                                               \
			"a recording, an archive or a folder of them; may be repeated; - is standard " \
			"input (default: standard input if it is a pipe, or else perf.data)"           \
	}

/*
 * Gathers the recordings to merge: those of -i, the arguments and --from-list, with each folder
 * expanded. If none is named, it is the verb's usual input.
 */
MUST_CHECK struct error *merged_paths(const struct invocation *invocation,
				      struct input_paths *paths);
/* Gathers the recordings to compare: those named, filled up from perf.data.old and perf.data. */
MUST_CHECK struct error *compared_paths(const struct invocation *invocation,
					struct input_paths *paths);
/*
 * Adds the runs that --before or --after names: recordings, folders of them, and patterns that no
 * shell has expanded. A file that is named twice is refused.
 */
MUST_CHECK struct error *repeated_paths(const char *flag, const struct strings *names,
					struct input_paths *paths);

/* Calls input_set_open() as the flags ask. The caller closes the set even if this fails. */
MUST_CHECK struct error *common_open_inputs(const struct common_options *common,
					    const struct input_paths *paths,
					    struct input_set **inputs);

/* Returns the session options that the flags and stack_view_needs() ask for. */
struct session_options common_stack_options(const struct common_options *common,
					    const struct input_set *inputs, bool with_lines);
