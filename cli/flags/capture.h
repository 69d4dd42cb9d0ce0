/* Parses the flags that say what to sample, which `record` and `top` share. */
#pragma once

#include "capture/options.h"
#include "cli/verb.h"

struct capture_flags {
	struct capture_options options; /* the flags that need no further parsing */
	struct strings events;
	const char *frequency, *period, *call_graph, *ring_size, *clock;
	bool frame_pointers;
};

/*
 * Fills `options`, which borrows the strings of `given`. With no command, -p or -t, the target is
 * the whole machine.
 */
MUST_CHECK struct error *capture_flags_parse(const struct capture_flags *given, bool has_command,
					     struct capture_options *options);

/* Raises RLIMIT_NOFILE to its hard limit: each event takes a descriptor per CPU and thread. */
void raise_descriptor_limit(void);
