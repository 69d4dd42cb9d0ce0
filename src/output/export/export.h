/* Profiles in other programs' formats. Each format takes any number of recordings. */
#pragma once

#include "profile/stack_tree.h"

struct export_request {
	const struct merged_profile *merged;
	const char *event; /* as for event_set_choose(); NULL for all that the format can hold */
	const struct notifier *notifier;
};

struct export_format {
	const char *name;
	bool has_lines;			 /* the sessions must resolve source lines for it */
	bool is_gzipped;		 /* its readers expect the sink to compress it */
	struct profile_options counting; /* how the recordings must be counted for it */
	struct error *(*write)(const struct export_request *request, struct sink *sink);
};

extern const struct export_format folded_format, pprof_format, speedscope_format, firefox_format;
