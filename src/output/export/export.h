/* Profiles in other programs' formats. Each format merges any number of recordings. */
#pragma once

#include "profile/stack_tree.h"

struct export_request {
	struct session *const *sessions; /* not yet run */
	size_t session_count;
	const char *event; /* as for event_set_choose(); NULL for all that the format can hold */
	const struct notifier *notifier;
};

struct export_format {
	const char *name;
	bool has_lines;	 /* it wants its sessions to resolve them */
	bool is_gzipped; /* its readers expect that of the sink */
	struct error *(*write)(const struct export_request *request, struct sink *sink);
};

extern const struct export_format folded_format, pprof_format, speedscope_format, firefox_format;
