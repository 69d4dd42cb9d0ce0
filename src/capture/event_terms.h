/* Applies an event's /TERMS/ and :MODIFIERS to its request. */
#pragma once

#include "capture/event_list.h"

/* Like slice_cut(), but passes over what is in 'single quotes'. */
struct slice cut_unquoted(struct slice *text, char separator);

/* Makes a generic or raw event one of `pmu`, which is a PMU of cores. */
void event_bind_to_pmu(const struct pmu *pmu, struct perf_event_attr *attr);

/*
 * Makes the request the event of `pmu` that has this name, if there is one. The user's `terms` must
 * have the values that its definition leaves open.
 */
MUST_CHECK struct error *event_apply_name(struct slice name, struct slice terms,
					  const struct pmu *pmu, struct event_request *request,
					  bool *is_found);

/* Acts as event_apply_name(), for the names that the CPU's vendor gives. */
MUST_CHECK struct error *event_apply_vendor_name(struct event_list *list, struct slice name,
						 const struct pmu *pmu,
						 struct event_request *request, bool *is_found);

/* `pmu` may be NULL. A name that the terms give is allocated in the list's arena. */
MUST_CHECK struct error *event_apply_terms(struct event_list *list, struct slice terms,
					   const struct pmu *pmu, struct event_request *request);

/* Adds to the modifiers that the request has, as those of a group do. */
MUST_CHECK struct error *event_apply_modifiers(struct slice modifiers,
					       struct event_request *request);
