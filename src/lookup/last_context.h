/* What a process had mapped when it was last seen, though it may have ended since. */
#pragma once

#include "machine/machine.h"

/*
 * Applies all of the source's records to the machine. A `pid` of 0 picks the process with the most
 * samples, or the first of those with as many. The thread context is retained, or NULL if there is
 * no such process with any maps.
 */
MUST_CHECK struct error *last_context_of_process(struct machine *machine,
						 struct record_source *source, int32_t pid,
						 struct thread_context **context);
