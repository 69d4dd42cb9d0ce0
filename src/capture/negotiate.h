/* Finds out by trial which form of an event this kernel and its PMU accept. */
#pragma once

#include "capture/open.h"

/*
 * Opens the event as a test, and changes it as far as it must and may: to user mode or to less
 * precision, for example. Sets `errnum` if even the last fallback is refused, and else clears it.
 * `request` is one of `events`, and those before it have been negotiated.
 */
MUST_CHECK struct error *event_negotiate(struct event_list *events, struct event_request *request,
					 struct event_place place, int *errnum);
