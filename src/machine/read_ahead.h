/* A pass over a recording's side band, for what JIT objects must know before its time comes. */
#pragma once

#include "base/error.h"

/* Fills a struct jit_store from its source. Safe from any thread. */
MUST_CHECK struct error *read_ahead_for_jit(void *store);
