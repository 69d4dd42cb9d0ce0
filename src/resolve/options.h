/* How much to find out about a sample. Each costs time. */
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

	/* Fewer frames are quicker to find and to count. These are for views that lose nothing. */
	bool merges_addresses; /* a function is one frame, but where lines or inlines differ */
	/* So are all addresses in no map, and with the above, an object's in no function. */
	bool merges_unknown;
};
