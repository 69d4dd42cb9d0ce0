/* Turns the events between a pair of braces into groups that the kernel can run. */
#pragma once

#include "capture/event_list.h"

enum event_role event_role_on(const struct pmu *pmu, const struct perf_event_attr *attr);

/* Groups the requests from `first` on, which have their modifiers. It may reorder and copy them. */
MUST_CHECK struct error *event_groups_form(struct event_list *list, size_t first);

/* Puts the lone topdown metrics from `first` on in a group with slots, which it adds if need be. */
MUST_CHECK struct error *event_groups_gather_topdown(struct event_list *list, size_t first);

/* Members directly follow their leader in the list. */
static inline struct event_request *event_request_leader(struct event_request *request)
{
	while (request->is_member)
		request--;
	return request;
}

/* Makes each event of the request's group stand alone. */
void event_group_break_up(struct event_list *list, struct event_request *request);
