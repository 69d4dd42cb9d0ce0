/*
 * Checks that a snapshot shows the recorded load of a module, which may have been unloaded and
 * loaded again as another build. If the snapshot or the recording lacks the module's build-id, the
 * check compares the times of the snapshot, the load and the recording.
 */
#pragma once

#include "object/kernel/kallsyms_source.h"

MUST_CHECK struct error *check_same_load(struct object *module, struct kallsyms_source *source,
					 struct source_objection *objection);

/* Whether a snapshot with this time may be one that the recorder took. */
bool is_while_recording(const struct system *system, struct timespec taken);
