/* How much to find out about each sample. Every kind of detail costs time. */
#pragma once

#include <stdbool.h>

/* What to do about call chains that code without frame pointers broke: see chain_checker.h. */
enum broken_chains {
	BROKEN_CHAINS_IGNORED,
	BROKEN_CHAINS_MARKED,  /* they end in STACK_NO_FRAME_POINTER */
	BROKEN_CHAINS_TRIMMED, /* they are marked, and every chain loses its junk addresses */
};

struct resolve_options {
	bool stacks;
	enum broken_chains broken_chains;
	bool inlines;	   /* inlined frames in stacks */
	bool lines;	   /* files and lines in frames */
	bool branches;	   /* both ends of each recorded branch */
	bool data_address; /* the sample's `addr` */
	bool ignores_code; /* no span gets a frame or a stack */
	/* Samples that the stack filter drops still come, without stacks, to count in totals. */
	bool keeps_left_out;
	bool no_demangle;
	bool parameters;    /* C++ names with their parameters */
	unsigned max_stack; /* physical frames; 0 for no limit */

	/*
	 * Fewer frames are quicker to find and to count, so a view that cannot tell them apart
	 * merges them. With `merges_addresses` a function is one frame, except where lines or
	 * inlined calls differ.
	 */
	bool merges_addresses;
	/*
	 * With `merges_unknown` all addresses in no map are one frame. With both options, so are a
	 * dso's addresses that lie in no function.
	 */
	bool merges_unknown;
};
