/*
 * The expressions of --filter, in the language of the kernel's event filters:
 *
 *	prev_state & 2 && (prev_comm ~ "post*" || !(CPU == 0))
 *
 * A comparison on a field that a sample lacks is neither true nor false, as with NULL in SQL, and a
 * sample passes only if the whole expression is true. A filter is immutable, so workers share it.
 */
#pragma once

#include "resolve/resolved_sample.h"

struct field_filter;

/* Fails if no event of the recording has one of the fields. `info` must outlive the filter. */
MUST_CHECK struct error *field_filter_create(const char *text, const struct recording_info *info,
					     struct field_filter **filter);
void field_filter_destroy(struct field_filter *filter);
DEFINE_AUTO(field_filter_destroy, struct field_filter)

struct frame_store;

/* A span has the fields of its begin, and then those of its end. `frames` names functions. */
MUST_CHECK struct error *field_filter_test(const struct field_filter *filter,
					   const struct resolved_sample *sample,
					   struct frame_store *frames, bool *passes);
