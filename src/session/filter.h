/*
 * The filter that decides which samples reach the consumer: --comms, --dsos, --time and the like. A
 * filter is immutable once it is made, so all workers share it.
 */
#pragma once

#include "recording/info.h"
#include "resolve/frame.h"

/*
 * Lists are written as for perf: separated by commas, with file://PATH for a file that has a name
 * on each line. NAME@BUILD narrows a dso or a symbol to one build; see resolve/build.h.
 */
struct filter_options {
	const char *comms, *objects, *symbols;
	const char *pids, *tids, *cpus; /* numbers; CPUs also as ranges */
	const char *times;		/* START,END in seconds, or percentages such as 10%/2 */
	bool no_host, no_guest;
};

struct filter;

/* Sets `*filter` to NULL if the options exclude nothing. */
MUST_CHECK struct error *filter_create(const struct filter_options *options,
				       const struct recording_info *info, struct filter **filter);
void filter_destroy(struct filter *filter);
DEFINE_AUTO(filter_destroy, struct filter)

/*
 * A sample passes if both its thread and its code are accepted. Ask about the thread first, since
 * that needs no frame.
 */
bool filter_accepts_thread(const struct filter *filter, const struct thread_name *thread,
			   uint32_t cpu, uint64_t time);
bool filter_accepts_code(const struct filter *filter, enum cpu_mode mode, const struct frame *leaf);
/* Applies only the lists of dsos and symbols. */
bool filter_accepts_function(const struct filter *filter, const struct function *function);
