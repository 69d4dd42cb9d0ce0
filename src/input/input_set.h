/*
 * Any number of recordings, counted side by side on one pool, with one store of parsed files.
 *
 * Their profiles are handed over in the order of the paths, on the caller's thread, so no result
 * depends on the number of jobs. One recording, or the two of a comparison, stay open to the end.
 * Of more, each closes once it has been handed over, unless it is a pipe and so cannot be read
 * again. Only the thread that opened a set may use it.
 */
#pragma once

#include "input/input.h"
#include "input/paths.h"
#include "profile/merged.h"
#include "profile/table/plan.h"
#include "recording/traits.h"

struct input_set;

/*
 * Does something else with each recording than to count it, in a session of its own. It is called
 * on any thread, for several recordings at once. The visitor then gets no profile.
 */
struct input_handler {
	struct error *(*handle)(struct input_handler *handler, size_t recording,
				const struct input *input, struct session_options options);
};

/* How each recording is counted. What it points at must outlive the set. */
struct input_plan {
	struct session_options session; /* the set supplies the pool, the store and the notifier */
	struct profile_options profile;
	const struct table_plan *table; /* optional: counts in place of `profile` */
	struct input_handler *handler;	/* optional: runs in place of either */
	const char *const *times; /* optional: a time filter for each recording, or NULL for none */
};

/*
 * Reads every header, so that a bad input fails before any is counted. `paths` must outlive the
 * set, which the caller closes even after a failure.
 */
MUST_CHECK struct error *input_set_open(const struct input_paths *paths,
					const struct session_options *options,
					struct input_set **set);
void input_set_close(struct input_set *set);
DEFINE_AUTO(input_set_close, struct input_set)

struct recording_traits input_set_traits(const struct input_set *set);
/* Opens a recording, if need be, before the set is read. Only the latest one asked for is valid. */
MUST_CHECK struct error *input_set_peek(struct input_set *set, size_t index,
					const struct input **input);

/* Counts every recording. Either this or input_set_merge() is called, and only once. */
MUST_CHECK struct error *input_set_read(struct input_set *set, const struct input_plan *plan,
					struct profile_visitor *visitor);
/* Adds every recording to a merged profile, and becomes its source. The set must outlive it. */
MUST_CHECK struct error *input_set_merge(struct input_set *set, const struct input_plan *plan,
					 struct merged_profile *merged);

struct pool *input_set_pool(const struct input_set *set);

/* Calls session_warn() for the recordings that are still open. The others have warned already. */
void input_set_warn(struct input_set *set);
