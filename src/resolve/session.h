/*
 * A session turns one source's records into resolved samples.
 *
 * One thread puts the records in order, applies the side-band ones and cuts the rest into batches.
 * The pool decodes, unwinds, resolves and consumes the batches, and the first thread then takes
 * their output in order. So results are the same for any number of jobs.
 */
#pragma once

#include "machine/machine.h"
#include "recording/sample.h"
#include "resolve/filter.h"
#include "resolve/frame.h"

/* How much to find out. Each costs time. */
struct resolve_options {
	bool stacks;
	bool inlines;	   /* inlined frames in stacks */
	bool lines;	   /* files and lines in frames */
	bool branches;	   /* both ends of each recorded branch */
	bool data_address; /* the sample's `addr` */
	bool no_demangle;
	bool parameters;    /* C++ names with their parameters */
	unsigned max_stack; /* physical frames; 0 for no limit */
};

struct session_options {
	struct search_options search;
	struct resolve_options resolve;
	struct filter_options filter;
	const struct notifier *notifier;
	unsigned jobs; /* 0: one for each CPU */
};

struct stack_entry {
	const struct frame *frame;
	struct runtime_addr address;
};

struct resolved_branch {
	struct sample_branch recorded;
	const struct frame *from, *to;
};

/* Valid during the call that it is passed to; what is interned lives on. */
struct resolved_sample {
	const struct record *record;
	const struct sample *sample;
	/* These two differ from the record's for a member of a group that its leader read. */
	const struct event *event;
	uint64_t period;
	uint64_t sequence; /* rises in time order */

	const struct scene *scene;
	const struct thread_name *thread;
	enum cpu_mode mode;
	const struct frame *leaf; /* the physical frame at the sample's ip */
	const struct frame *data; /* at its `addr`, if asked for */

	/* Innermost first, inlined frames included. Empty if none was recorded or asked for. */
	const struct stack_entry *stack;
	size_t depth;
	enum stack_end stack_end;

	const struct resolved_branch *branches;
	size_t branch_count;
};

/* The thread that a consumer is called on. */
struct worker {
	unsigned number;     /* below session_jobs(); no two calls at once have the same */
	struct text *output; /* this batch's; it reaches the consumer's sink in order */
};

/* Embed one. Each worker sees its samples in time order. */
struct consumer {
	struct error *(*sample)(struct consumer *consumer, const struct worker *worker,
				const struct resolved_sample *sample);
	/* Optional: the kernel's other records, each with the scene of its thread just after it. */
	struct error *(*record)(struct consumer *consumer, const struct worker *worker,
				const struct record *record, const struct scene *scene);
	struct sink *sink; /* optional */
	bool is_serial;	   /* make every call on the session's own thread, in order */
};

/* Over the samples that passed the filter. */
struct session_totals {
	uint64_t samples, unresolved; /* the second: those whose ip has no name */
	uint64_t stack_ends[STACK_END_COUNT];
	uint64_t lost_samples, lost_records, malformed_samples;
};

struct session;

/* `source`, and what `options` points at, must outlive the session. */
MUST_CHECK struct error *session_create(struct record_source *source,
					const struct session_options *options,
					struct session **session);
void session_destroy(struct session *session);
DEFINE_AUTO(session_destroy, struct session)

/* Consumes all that the source has. On a live source, call it again for what came since. */
MUST_CHECK struct error *session_run(struct session *session, struct consumer *consumer);

/*
 * Warns about what may have spoiled the results: lost, unresolved or cut-short samples, and
 * sources that are unverified or forced.
 */
void session_warn(struct session *session);

/* One address in a scene, as a sample's ip would be resolved. Safe from any thread. */
MUST_CHECK struct error *session_frame_at(struct session *session, const struct scene *scene,
					  enum cpu_mode mode, struct runtime_addr address,
					  uint64_t time, const struct frame **frame);
/* The same for a place in an object. */
MUST_CHECK struct error *session_frame_in(struct session *session, struct object *object,
					  struct place place, const struct frame **frame);

const struct session_options *session_options(const struct session *session);
const struct recording_info *session_info(const struct session *session);
struct catalog *session_catalog(const struct session *session);
struct machine *session_machine(const struct session *session);
unsigned session_jobs(const struct session *session);
struct session_totals session_totals(const struct session *session);

/* One more than the highest id so far. */
size_t session_frame_count(struct session *session);
size_t session_function_count(struct session *session);
