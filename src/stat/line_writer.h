/* Writes one line of `stat`'s output, cell by cell, in perf's text, CSV or JSON. */
#pragma once

#include "output/sheet.h"
#include "stat/figures.h"

enum {
	COUNT_WIDTH = 18,
	FIGURE_COLUMN_WIDTH = 20,
	CGROUP_WIDTH = 16,
};

/* Set all but `cells`. */
struct line_writer {
	struct text *text;
	enum sheet_form form;
	const char *separator; /* of CSV */
	const struct stat_totals *totals;
	int unit_width;
	bool has_cgroups, has_variance;
	bool groups_digits; /* as the thread's locale does */
	bool has_time;	    /* it is of an interval */
	uint64_t time;
	const char *label; /* optional: stands in the place of the time */

	size_t cells;
};

/* Writes an event's count, and the figures that it yields. */
void line_put_count(struct line_writer *writer, size_t line, size_t place,
		    const struct figure_source *sources, size_t source_count);

/* A line of figures alone is made with these. */
void line_begin(struct line_writer *writer, size_t place, uint32_t counters);
void line_put_lone_figure(struct line_writer *writer, const char *heading,
			  struct derived_figure figure);
void line_end(struct line_writer *writer);

/* Writes the headings of the cells that line_begin() writes. Further ones may follow. */
void line_begin_heading(struct line_writer *writer);
void line_put_heading(struct line_writer *writer, const char *heading);
