/* Gives events their --filter and --exclude-perf, which the kernel applies. */
#pragma once

#include "capture/event_list.h"
#include "capture/options.h"

/* Appends the events of one -e, with what the flags after it say. */
MUST_CHECK struct error *capture_event_parse(const struct capture_event *given,
					     struct event_list *events);

/* Call it for each descriptor of the event, before that is enabled. */
MUST_CHECK struct error *event_filter_set(const struct event_request *request, int fd);
