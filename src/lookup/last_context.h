/* Finds what a process had mapped when it was last seen, though it may have ended since. */
#pragma once

#include "machine/machine.h"

/*
 * Applies all of the source's records to the machine, and yields the last thread context of process
 * `pid`, which the caller releases. The context is NULL if no such process had any maps. A `pid` of
 * 0 picks the process with the most samples, or the first of those with as many.
 */
MUST_CHECK struct error *last_context_of_process(struct machine *machine,
						 struct record_source *source, int32_t pid,
						 struct thread_context **context);
