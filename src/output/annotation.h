/* Annotated functions as perf-like text, or as JSON. */
#pragma once

#include "base/json.h"
#include "profile/code/annotation.h"

/* What the columns of a text listing show. */
enum annotation_measure {
	MEASURE_PERCENT,
	MEASURE_SAMPLES,
	MEASURE_PERIOD,
};

struct annotation_style {
	const struct event *const *events; /* one column each */
	size_t event_count;
	const struct profile *profile;

	enum annotation_measure measure;
	bool percent_of_all;  /* of the whole profile, not of the function */
	bool percent_by_hits; /* of the samples, not of their period */
	bool line_summary; /* the hottest lines first, and the line beside each hot instruction */
	bool source_rows;  /* file:line, and its text if that was found */
	bool full_paths, raw_bytes, color;
};

MUST_CHECK struct error *annotation_put_text(struct text *text, const struct annotation *annotation,
					     const struct annotation_style *style);

/* One element of an array. Only the style's choice of events and of percentages counts. */
void annotation_put_json(struct json *json, const struct annotation *annotation,
			 const struct annotation_style *style);

/* "version 2, from 31.752730", for an instruction that has versions. */
void annotation_put_version(struct text *text, const struct annotated_instruction *each);

/* The share that `weights`, by event index, have in one column. */
double annotation_percent(const struct annotation *annotation, const struct annotation_style *style,
			  const struct weight *weights, size_t column);
