/* Finds out by trial which form of an event this kernel and its PMU accept. */
#pragma once

#include "capture/open.h"

/*
 * Opens the event as a test, behind the events that precede it in its group, and changes it as far
 * as it must and may: to user mode or to less precision, for example. Sets `errnum` if even the
 * last fallback is refused, and else clears it. `request` is one of `events`, and those before it
 * have been negotiated. Its group may lose precision, or be broken up if it is weak, so negotiate
 * all of a group before opening any of it.
 */
MUST_CHECK struct error *event_negotiate(struct event_list *events, struct event_request *request,
					 struct event_place place, int *errnum);

/* Whether an event that named no mode leaves the kernel out. */
bool event_list_fell_to_user_mode(const struct event_list *events);

/*
 * Makes a refused request for cycles one for cpu-clock, with the same settings, if this machine has
 * no counters. It must then be negotiated again.
 */
MUST_CHECK struct error *event_fall_back_to_clock(struct event_list *events,
						  struct event_request *request, int errnum,
						  bool *has_changed);
