/*
 * A session turns one source's records into resolved samples.
 *
 * The thread that calls session_run() takes the records in time order, applies the side-band ones,
 * runs the trackers and cuts the samples into batches. The pool decodes, unwinds, resolves and
 * consumes the batches, and the calling thread then takes their output in order. So results are the
 * same for any number of jobs.
 *
 * Different threads may create, run, read and destroy a session, one after another.
 */
#pragma once

#include "machine/machine.h"
#include "resolve/options.h"
#include "session/consumer.h"
#include "session/filter.h"
#include "session/filter_outcome.h"
#include "session/selection.h"

struct session_options {
	struct search_options search;
	struct resolve_options resolve;
	struct filter_options filter;
	struct event_selection selection;
	const struct notifier *notifier;
	struct pool *pool; /* shared with other sessions; NULL: the session makes its own */
	unsigned jobs;	   /* of its own pool; 0: one for each CPU */
	struct filter_outcome *outcome; /* if set, a run leaves it there and does not warn of it */
};

struct session;

/* `source`, and what `options` points at, must outlive the session. */
MUST_CHECK struct error *session_create(struct record_source *source,
					const struct session_options *options,
					struct session **session);
void session_destroy(struct session *session);
DEFINE_AUTO(session_destroy, struct session)

/* Lets the trackers carry on from those of `old`, whose machine has been taken over already. */
MUST_CHECK struct error *session_take_over_trackers(struct session *session,
						    const struct session *old);

/* Consumes all that the source has. On a live source, call it again for what came since. */
MUST_CHECK struct error *session_run(struct session *session, struct consumer *consumer);

/*
 * Warns about what may have spoiled the results: lost, unresolved or cut-short samples, and
 * sources that are unverified or forced.
 */
void session_warn(struct session *session);

/* Finds the frame of an address, as if a sample had it as its ip. Safe from any thread. */
MUST_CHECK struct error *session_frame_at(struct session *session,
					  const struct thread_context *context, enum cpu_mode mode,
					  struct runtime_addr address, uint64_t time,
					  const struct frame **frame);
/* Appends the function or variable that an address of a sample's thread lies in, if any. */
MUST_CHECK struct error *session_put_symbol(struct session *session,
					    const struct resolved_sample *sample,
					    enum cpu_mode mode, struct runtime_addr address,
					    struct text *out);
/*
 * Resolves the sample that ended a span, or yields NULL. Only a consumer may ask, and the result is
 * valid until it asks again.
 */
MUST_CHECK struct error *session_resolve_end(struct session *session, const struct worker *worker,
					     const struct span *span,
					     const struct resolved_sample **end);
/* Returns the path of a sample's cgroup, which lives as long as the session, or NULL. */
const char *session_cgroup_of(const struct session *session, const struct resolved_sample *sample);
/* See cgroups_namespace_of(). Safe from any thread. */
const char *session_cgroup_namespace_of(const struct session *session,
					const struct resolved_sample *sample);
/* Finds the frame of a place in a dso. Safe from any thread. */
MUST_CHECK struct error *session_frame_in(struct session *session, struct object *object,
					  struct place place, const struct frame **frame);

const struct session_options *session_options(const struct session *session);
struct record_source *session_source(const struct session *session);
const struct recording_info *session_info(const struct session *session);
struct catalog *session_catalog(const struct session *session);
struct machine *session_machine(const struct session *session);
/* The time of the first sample, from which --time counts, or UINT64_MAX. Workers may ask. */
uint64_t session_start_time(const struct session *session);
unsigned session_jobs(const struct session *session);
struct session_totals session_totals(const struct session *session);
/* How many of the stacks that ended in STACK_NO_FRAME_POINTER are the fault of this dso. */
uint64_t session_chains_broken_by(const struct session *session, const struct object *culprit);

/* Lists the frames so far, by id. */
MUST_CHECK struct error *session_list_frames(struct session *session, struct frame_list *frames);
/* The count is one more than the highest id so far. */
size_t session_function_count(struct session *session);
const struct function *session_function(struct session *session, uint32_t id);
