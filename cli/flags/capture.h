/* The flags that `record` and `top` share, which say what to sample. */
#pragma once

#include "capture/options.h"
#include "cli/verb.h"

struct capture_flags {
	struct capture_options options; /* the parts that need no parsing */
	struct strings events;
	const char *frequency, *period, *call_graph, *ring_size, *clock;
	bool frame_pointers;
};

/* With neither a command nor a target, it is the whole machine. */
MUST_CHECK struct error *capture_flags_parse(const struct capture_flags *given, bool has_command,
					     struct capture_options *options);

/* Each event takes a descriptor for each CPU and thread. */
void raise_descriptor_limit(void);
