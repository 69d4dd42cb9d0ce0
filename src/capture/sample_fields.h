/* Sets an event's rate and the fields of its samples. */
#pragma once

#include "capture/event_list.h"
#include "capture/sample_options.h"

/* Whether this architecture's samples can have a copy of the user stack. */
bool sample_fields_can_copy_stacks(void);

/* The event's own terms outrank `options`. Its modes must have been set. */
MUST_CHECK struct error *sample_fields_set(const struct sample_options *options,
					   struct event_request *request);
