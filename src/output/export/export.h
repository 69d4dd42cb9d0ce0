/* Exports profiles in other tools' file formats. Each format takes any number of recordings. */
#pragma once

#include "profile/stack_paths.h"
#include "profile/table/sample_reader.h"

struct export_request {
	const struct merged_profile *merged;
	/* NULL for all the events that the format can hold; see event_set_choose() */
	const char *event;
	const struct notifier *notifier;
};

struct export_format {
	const char *name;
	bool has_lines;	  /* the sessions must resolve source lines */
	bool is_gzipped;  /* the caller's sink must compress the output */
	bool is_streamed; /* it borrows each recording's profile, and needs only totals merged */
	bool has_markers; /* it needs export_plan_markers() */
	struct profile_options counting; /* how to count the recordings */
	struct error *(*write)(const struct export_request *request, struct sink *sink);
};

extern const struct export_format folded_format, pprof_format, speedscope_format, firefox_format;

/* The one format that is no file but a data set, which dataset/ writes. */
#define DATASET_FORMAT_NAME "parquet"
/* The names of all formats, for the help and for shell completion. */
#define EXPORT_FORMAT_NAMES "folded|pprof|speedscope|firefox|" DATASET_FORMAT_NAME

/* Finds the format that --format names. `name` may be NULL, which is an error. */
MUST_CHECK struct error *export_format_find(const char *name, const struct export_format **format);

/* The keys that a marker's text is made from, in the order of a row's labels. */
enum marker_key {
	MARKER_TRACE,
	MARKER_WAKER,
};

/* Makes the profile keep the text of each marker. `keys` must outlive it. */
MUST_CHECK struct error *export_plan_markers(struct sample_keys *keys,
					     struct profile_options *options);
