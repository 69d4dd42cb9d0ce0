/*
 * Copies the rows of one profile after another into a profile that has no session and owns all that
 * it points to. Equal stacks are kept once. Rows that stand for all threads of a comm are added up
 * across the profiles; the others stay apart, since a thread belongs to one recording.
 */
#pragma once

#include "profile/event_set.h"
#include "profile/frame_copier.h"

struct profile_copier;

/* The copier owns `copy`. The caller destroys the copier even if this fails. */
MUST_CHECK struct error *profile_copier_create(struct profile_copier **copier,
					       const struct profile **copy);
void profile_copier_destroy(struct profile_copier *copier);

/*
 * Adds a profile's rows to the copy. All profiles must have been counted with the same options.
 * `events` maps the profile's event indices to merged events.
 */
MUST_CHECK struct error *profile_copier_add(struct profile_copier *copier,
					    const struct profile *profile,
					    struct merged_event *const *events);

/* Returns the copy of a function of the profile that was added last, or NULL if no row has it. */
const struct function *profile_copier_function(const struct profile_copier *copier,
					       const struct function *function);

/* Gives the copy the set's events and totals. The set must outlive the copy, and grow no more. */
MUST_CHECK struct error *profile_copier_finish(struct profile_copier *copier,
					       struct event_set *events);
