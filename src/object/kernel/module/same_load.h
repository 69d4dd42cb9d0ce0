/*
 * A snapshot speaks only for the load of a module that was there when it was taken. Where it or the
 * recording has no build-id, the times of the two must show that this was the recorded load.
 */
#pragma once

#include "object/kernel/listing.h"

MUST_CHECK struct error *check_same_load(struct object *module, struct kernel_listing *listing,
					 struct source_objection *objection);

/* Whether a snapshot with this time may be one that the recorder took. */
bool is_while_recording(const struct system *system, struct timespec taken);
