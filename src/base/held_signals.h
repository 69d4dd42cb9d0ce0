/* Making signals wait, in the calling thread and in those that it starts meanwhile. */
#pragma once

#include <signal.h>

#include "base/macros.h"

/* Blocks all but those that faults raise. Returns the mask to go back to. */
static inline sigset_t signals_hold(void)
{
	sigset_t blocked, before;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	return before;
}

static inline void signals_restore(const sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}

/* Holds them until the end of the scope. */
#define HOLD_SIGNALS() AUTO(signals_restore) UNUSED sigset_t unheld_ = signals_hold()
