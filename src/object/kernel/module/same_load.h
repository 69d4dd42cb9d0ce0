/*
 * Checks that a snapshot shows the recorded load of a module, since it speaks only for the load
 * that was there when it was taken. Where it or the recording has no build-id, their times must
 * tell.
 */
#pragma once

#include "object/kernel/kallsyms_source.h"

MUST_CHECK struct error *check_same_load(struct object *module, struct kallsyms_source *source,
					 struct source_objection *objection);

/* Whether a snapshot with this time may be one that the recorder took. */
bool is_while_recording(const struct system *system, struct timespec taken);
