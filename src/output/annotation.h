/* Prints an annotated function as text like that of `perf annotate --stdio`, or as JSON. */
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
	const struct event *const *events; /* each event gets one column */
	size_t event_count;
	const struct profile *profile;

	enum annotation_measure measure;
	bool percent_of_all;  /* percentages are of the profile, not the function */
	bool percent_by_hits; /* percentages count samples, not their period */
	/* List the hottest source lines first, and put file:line beside each hot instruction. */
	bool line_summary;
	bool source_rows; /* add rows of file:line, with the source text if found */
	bool full_paths, raw_bytes, color;
	bool marks_routine; /* routine patches are marked like the others, and not only counted */
};

MUST_CHECK struct error *annotation_put_text(struct text *text, const struct annotation *annotation,
					     const struct annotation_style *style);

/*
 * Appends the function as an element of an open JSON array. Of the style, only the events, the
 * profile and the kind of percentage apply.
 */
void annotation_put_json(struct json *json, const struct annotation *annotation,
			 const struct annotation_style *style);

/* Appends text such as "version 2, from 31.752730" for an instruction that was patched. */
void annotation_put_version(struct text *text, const struct annotated_instruction *each);

/* Appends "callee, inlined in caller at file.c:12". */
void annotation_put_call(struct text *text, const struct inlined_call *call, bool full_path);

/* Whether a row begins another source line or inlined call than `previous`, which may be NULL. */
bool annotation_starts_line(const struct annotated_instruction *row,
			    const struct annotated_instruction *previous);

/* All weights here are indexed by event, and NULL stands for none. `whole` is 100%, if local. */
double annotation_percent(const struct annotation_style *style, const struct weight *weights,
			  const struct weight *whole, size_t column);
void annotation_put_weights(struct text *text, const struct annotation_style *style,
			    enum annotation_measure measure, const struct weight *weights,
			    const struct weight *whole);
/* Adds the arrays "samples" and "period" to an open object. */
void annotation_put_counts(struct json *json, const struct annotation_style *style,
			   const struct weight *weights);

static inline int annotation_column_width(const struct annotation_style *style)
{
	return style->measure == MEASURE_PERIOD ? 14 : 8;
}

static inline const char *annotation_measure_name(const struct annotation_style *style)
{
	return style->measure == MEASURE_PERCENT   ? "Percent"
	       : style->measure == MEASURE_SAMPLES ? "Samples"
						   : "Period";
}
