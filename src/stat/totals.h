/* Adds up counters by line and place, scales those that were multiplexed, and averages runs. */
#pragma once

#include "stat/layout.h"

struct running_mean {
	uint32_t count;
	double mean, squares; /* the sum of the squared distances from the mean */
};

/* The standard error of the mean, which is what perf shows after "+-". */
double running_mean_error(const struct running_mean *mean);

struct stat_total {
	struct running_mean value; /* before the event's own scale; of the runs that counted it */
	double enabled, running;   /* the mean nanoseconds of a run */
	uint32_t counters;	   /* how many it is made of; 0 if the event does not count here */
	bool is_unknown;	   /* a counter could not be read */
};

/* The kernel's times for a cgroup can stand still while its counters count. */
static inline bool stat_total_is_counted(const struct stat_total *total)
{
	return (total->running > 0 || total->value.mean > 0) && !total->is_unknown;
}

/* Set `layout` and `is_raw`, and zero the rest. */
struct stat_totals {
	const struct stat_layout *layout;
	bool is_raw; /* nothing is scaled */

	VEC(struct stat_total) list;
	struct running_mean elapsed;
	struct run_times last_run;

	VEC(struct stat_counter) earlier;
	struct run_times earlier_times;
};

/* Adds as one run all that the readings have gained since the last call. */
MUST_CHECK struct error *stat_totals_add(struct stat_totals *totals);
/* Forgets the runs so far. */
void stat_totals_clear(struct stat_totals *totals);
void stat_totals_free(struct stat_totals *totals);

static inline struct stat_total *stat_total_at(const struct stat_totals *totals, size_t line,
					       size_t place)
{
	return &totals->list.items[line * totals->layout->places.count + place];
}
