/*
 * While `record` runs, the signals that would end the process are blocked and read from a signalfd,
 * so that the recording can be finished first. Only the thread that caught them may ask for them or
 * release them.
 */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "cli/process/workload.h"
#include "record/stream_sink.h"

/* A zeroed stop_signals catches nothing, and may be released. */
struct stop_signals {
	struct stop_request request;
	const struct workload *workload;
	pthread_t thread; /* the thread whose signal mask was changed */
	sigset_t set;
	int fd; /* the signalfd; a child that ends also makes it readable */
	bool has_arrived;
	/* If the caller sets the first, SIGUSR2 stops nothing, and sets the second. */
	bool takes_requests, has_request;
};

/* Blocks the signals and opens the signalfd. `workload` must outlive `signals`. */
MUST_CHECK struct error *stop_signals_catch(struct stop_signals *signals,
					    const struct workload *workload);
/*
 * Returns whether a stop signal has arrived, now or earlier. Each new one is forwarded to the
 * workload, unless the terminal sent it, in which case the workload has it already.
 */
bool stop_signals_arrived(struct stop_signals *signals);
/*
 * Unblocks the signals once the recording is safe, so that another Ctrl-C ends the process at once
 * instead of waiting for the workload. The workload then gets SIGTERM.
 */
void stop_signals_release(struct stop_signals *signals);
