/* Sets an event's rate and the fields of its samples. */
#pragma once

#include "base/notifier.h"
#include "capture/event_list.h"

/* Whether this architecture's samples can have a copy of the user stack. */
static inline bool sample_fields_can_copy_stacks(void)
{
	return sample_general_registers();
}

/* The event's own terms outrank `options`. Its modes and `inherit` must have been set. */
MUST_CHECK struct error *sample_fields_set(const struct sample_options *options,
					   struct event_request *request);

/* Notes, once each, the ways in which events differ from what was asked of them. */
void sample_fields_explain(const struct event_list *events, const struct notifier *notifier);
