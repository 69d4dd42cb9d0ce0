/* The signals that would end us, as a descriptor, so that a recording is finished first. */
#pragma once

#include <signal.h>

#include "cli/process/workload.h"
#include "record/stream_sink.h"

/* A zeroed one is closed. */
struct stop_signals {
	struct stop_request request;
	const struct workload *workload;
	sigset_t set;
	int fd; /* also readable when a child has ended */
	bool has_arrived;
};

MUST_CHECK struct error *stop_signals_catch(struct stop_signals *signals,
					    const struct workload *workload);
/*
 * Whether one has ever come. Passes new ones on to the command, unless it has had them from the
 * terminal too.
 */
bool stop_signals_arrived(struct stop_signals *signals);
/* Once the recording is safe, another Ctrl-C need not wait for the command. */
void stop_signals_release(struct stop_signals *signals);
