/* Which samples count. */
#pragma once

#include "recording/info.h"
#include "resolve/frame.h"

/* Lists as perf takes them: comma-separated, with file://PATH for a name on each line. An object or
 * a symbol may be narrowed to one build, as NAME@BUILD; see build.h. */
struct filter_options {
	const char *comms, *objects, *symbols;
	const char *pids, *tids, *cpus; /* numbers; CPUs also as ranges */
	const char *times;		/* START,END in seconds, or percentages such as 10%/2 */
	bool no_host, no_guest;
};

struct filter;

/* Yields NULL if the options exclude nothing. */
MUST_CHECK struct error *filter_create(const struct filter_options *options,
				       const struct recording_info *info, struct filter **filter);
void filter_destroy(struct filter *filter);
DEFINE_AUTO(filter_destroy, struct filter)

/* In two steps, since the second needs the sample's ip resolved. */
bool filter_accepts_thread(const struct filter *filter, const struct thread_name *thread,
			   uint32_t cpu, uint64_t time);
bool filter_accepts_code(const struct filter *filter, enum cpu_mode mode, const struct frame *leaf);
/* The part of the second step that asks about objects and symbols. */
bool filter_accepts_function(const struct filter *filter, const struct function *function);
