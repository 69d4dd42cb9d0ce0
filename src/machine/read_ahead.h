/*
 * Reads a recording's side band ahead of the session, for the JIT logs that were written late and
 * for the times at which JIT programs end.
 */
#pragma once

#include "base/error.h"

/* Fills a struct jit_store from its source. Safe from any thread. */
MUST_CHECK struct error *read_ahead_for_jit(void *store);
