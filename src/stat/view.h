/* Prints readings as `perf stat` does: interval by interval, or summed up over one or more runs. */
#pragma once

#include <locale.h>

#include "stat/line_writer.h"

struct stat_view_options {
	struct stat_layout_options layout;
	enum sheet_form form;
	const char *separator; /* of CSV */
	locale_t locale;       /* of the numbers in text; or 0 */
	bool groups_digits;
	bool is_raw; /* multiplexed counters are not scaled */

	const char *title; /* what was counted; safe to print */
	bool is_repeated;  /* the variance of runs is shown */
	bool lists_runs;   /* each one's elapsed time */
	bool shows_only_figures;
	bool hides_zeros;
	bool clears_screen;  /* before each interval */
	bool labels_summary; /* in CSV, where intervals have their time */
};

/* A zeroed view is closed. An open one must not move. */
struct stat_view {
	struct stat_view_options options;
	struct sink *sink;
	struct stat_layout layout;
	struct figure_sources figures;
	struct stat_totals interval, runs;
	VEC(uint64_t) run_times;
	size_t intervals_shown;
};

/* `readings` and `sink` must outlive the view. Close it even after a failure. */
MUST_CHECK struct error *stat_view_open(const struct stat_readings *readings,
					const struct stat_view_options *options, struct sink *sink,
					struct stat_view *view);
void stat_view_close(struct stat_view *view);

/* Prints what the readings have gained since the last interval, marked with `time`. */
MUST_CHECK struct error *stat_view_show_interval(struct stat_view *view, uint64_t time);
/* Takes what the readings have gained since the last run as one more run. */
MUST_CHECK struct error *stat_view_add_run(struct stat_view *view);
/* Prints the mean of the runs, and forgets them. */
MUST_CHECK struct error *stat_view_sum_up(struct stat_view *view);
