/* The signals that end a recording, as a descriptor to wait on. */
#pragma once

#include <signal.h>

#include "cli/workload.h"

/* A zeroed one is closed. */
struct stop_signals {
	sigset_t set;
	int fd; /* also readable when a child has ended */
};

MUST_CHECK struct error *stop_signals_catch(struct stop_signals *signals);
/* Takes them, and passes on to the command those that it has not had from the terminal too. */
bool stop_signals_arrived(const struct stop_signals *signals, const struct workload *workload);
/* Once the recording is safe, another Ctrl-C need not wait for the command. */
void stop_signals_release(struct stop_signals *signals);
