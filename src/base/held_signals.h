/* Blocks signals for a while in the calling thread, and in any thread that it starts meanwhile. */
#pragma once

#include <signal.h>

#include "base/macros.h"

/* Blocks every signal except SIGBUS and SIGSEGV. Returns the mask for signals_restore(). */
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

/* Blocks signals as signals_hold() does, until the end of the scope. */
#define HOLD_SIGNALS() AUTO(signals_restore) UNUSED sigset_t unheld_ = signals_hold()
