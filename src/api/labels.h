/* The labels of a public sample: the values that report's sort keys have for it alone. */
#pragma once

#include <perfsym/perfsym.h>

#include "profile/table/field_keys.h"
#include "profile/table/span_keys.h"

/* A zeroed one has no labels, and may be freed. It must not move. */
struct api_labels {
	VEC(struct api_label) list;
	VEC(const char *) names, values; /* one for each of `list` */
	struct field_keys field_keys;

	struct builds builds; /* empty, since only a whole recording tells which builds it has */
	struct lock_text lock_text;
	struct syscall_names syscalls;
};

/*
 * Makes the labels of a list such as --sort takes, and adds what they need to `options`. `info`
 * must outlive the labels, which the caller frees even if this fails.
 */
MUST_CHECK struct error *api_labels_init(struct api_labels *labels, const char *list,
					 const struct recording_info *info,
					 struct session_options *options);
void api_labels_free(struct api_labels *labels);

/* Fills in `values`, which hold until the next call. */
MUST_CHECK struct error *api_labels_read(struct api_labels *labels, struct session *session,
					 const struct worker *worker,
					 const struct resolved_sample *sample);
