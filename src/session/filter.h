/*
 * The filter that decides which samples reach the consumer: --comms, --dsos, --time and the like. A
 * filter is immutable once it has begun, so all workers share it.
 */
#pragma once

#include "resolve/stack_filter.h"

/*
 * Lists are written as for perf: separated by commas, with file://PATH for a file that has a name
 * on each line. NAME@BUILD narrows a dso or a symbol to one build; see resolve/build.h.
 */
struct filter_options {
	const char *comms, *objects, *symbols;
	const char *pids, *tids, *cpus;	   /* numbers; CPUs also as ranges */
	const char *times;		   /* see time_ranges.h */
	const char *fields;		   /* an expression; see field_filter.h */
	const char *focus, *ignore, *hide; /* see resolve/stack_filter.h */
	bool no_host, no_guest;
};

struct field_filter;
struct filter;

/* Sets `*filter` to NULL if the options exclude nothing. */
MUST_CHECK struct error *filter_create(const struct filter_options *options,
				       const struct recording_info *info, struct filter **filter);
void filter_destroy(struct filter *filter);
DEFINE_AUTO(filter_destroy, struct filter)

/* Gives the time of the first sample, which ranges may count from. No worker may be running. */
MUST_CHECK struct error *filter_begin(struct filter *filter, const struct recording_info *info,
				      uint64_t start);

/*
 * A sample passes if its thread, time, fields and code are all accepted. Ask about the code last,
 * since only that needs a frame.
 */
bool filter_accepts_thread(const struct filter *filter, const struct thread_name *thread,
			   uint32_t cpu);
/* `span` may be NULL. Of a stretch of a thread's time, only the part that is accepted is left. */
bool filter_accepts_time(const struct filter *filter, const struct span *span, uint64_t *time,
			 uint64_t *period);
/* Returns NULL if there is no expression. */
const struct field_filter *filter_fields(const struct filter *filter);
/* Returns NULL if there is no pattern. */
const struct stack_filter *filter_stacks(const struct filter *filter);
bool filter_accepts_code(const struct filter *filter, enum cpu_mode mode, const struct frame *leaf);
/* Applies only the lists of dsos and symbols. */
bool filter_accepts_function(const struct filter *filter, const struct function *function);
