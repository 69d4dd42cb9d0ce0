/*
 * The shape of `stat`'s result: a table of lines by places. A line is an event, or several that are
 * merged. A place is the whole target, a thread, a CPU or a set of CPUs.
 */
#pragma once

#include "stat/readings.h"

struct stat_layout_options {
	enum place_kind places;
	bool splits_boxes; /* an event of an uncore PMU gets a line for each box */
	bool merges_cores; /* an event gets one line for all kinds of core */
};

struct stat_line {
	const char *name;
	const struct counted_event *event; /* the first of them that is supported, if any is */
	struct event_measure measure;
	bool spans_cores; /* it merges the kinds of core */
};

struct stat_place {
	struct place_id id;
	const char *name; /* safe to print */
	uint32_t cpu_count;
};

/* A zeroed struct is empty. */
struct stat_layout {
	const struct stat_readings *readings;
	enum place_kind place_kind;
	VEC(struct stat_line) lines;
	VEC(struct stat_place) places;
	VEC(size_t) line_of_event;
	struct arena arena;
};

/* `readings` has all its events, threads and CPUs. Free the layout even after a failure. */
MUST_CHECK struct error *stat_layout_make(const struct stat_readings *readings,
					  const struct stat_layout_options *options,
					  struct stat_layout *layout);
void stat_layout_free(struct stat_layout *layout);

/* Returns the index of the counter's place. */
size_t stat_layout_place_of(const struct stat_layout *layout, const struct stat_counter *counter);
