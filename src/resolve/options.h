/* How much to find out about each sample. Every kind of detail costs time. */
#pragma once

#include <stdbool.h>

struct resolve_options {
	bool stacks;
	bool inlines;	   /* inlined frames in stacks */
	bool lines;	   /* files and lines in frames */
	bool branches;	   /* both ends of each recorded branch */
	bool data_address; /* the sample's `addr` */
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
