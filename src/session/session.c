#include "session/session.h"

#include "recording/traits.h"
#include "recording/wall_clock.h"
#include "session/later_pokes.h"
#include "session/look_ahead.h"
#include "session/sequencer.h"
#include "session/warnings.h"

struct session {
	struct session_options options;
	struct record_source *source;
	struct pool *pool;
	struct catalog *catalog;
	struct look_ahead look_ahead;
	struct machine *machine;
	struct filter *filter;
	struct frame_store frames;
	struct workers workers;
	struct sequencer sequencer;
};

/* All views must agree on which samples match, so each gets the same stacks, in full detail. */
static void filter_by_stacks(struct session *session)
{
	struct resolve_options *resolve = &session->options.resolve;

	session->frames.filter = filter_stacks(session->filter);
	resolve->broken_chains = BROKEN_CHAINS_TRIMMED;
	resolve->merges_addresses = resolve->ignores_code = false;
}

struct error *session_create(struct record_source *source, const struct session_options *options,
			     struct session **result)
{
	AUTO(session_destroyp) struct session *session = TRY_ALLOC(calloc(1, sizeof(*session)));

	session->options = *options;
	/* A symbol filter may name an unknown address. */
	session->options.resolve.merges_unknown &= !options->filter.symbols;
	TRY(filter_create(&options->filter, source->info, &session->filter));
	if (session->filter && filter_stacks(session->filter))
		filter_by_stacks(session);
	if (recording_was_unwound_by_perf(source->info))
		session->options.resolve.broken_chains = BROKEN_CHAINS_IGNORED;
	session->source = source;
	session->frames.options = &session->options.resolve;
	session->pool = options->pool;
	if (!session->pool)
		TRY(pool_create(options->jobs, &session->pool));
	TRY(catalog_create(&options->search, options->notifier, session->pool, &session->catalog));
	if (source->reopen) {
		session->catalog->recording = source;
		session->catalog->systems.items[0]->pokes.read_ahead = later_pokes_read;
	}
	TRY(look_ahead_init(&session->look_ahead, source, session->catalog, &source));
	TRY(machine_create(session->catalog, source->info, &session->machine));
	TRY(workers_init(&session->workers, pool_jobs(session->pool), &session->frames,
			 source->info->arch));
	session->workers.filter = session->filter;
	TRY(sequencer_init(&session->sequencer, source, session->machine, session->pool,
			   &session->workers, &session->options));
	session->sequencer.timed_filter = options->filter.times ? session->filter : NULL;
	session->sequencer.pipeline.unwinds = (options->resolve.stacks || session->frames.filter) &&
					      recording_traits_of(source->info).has_stack_copies;
	/* The preloader cannot tell which samples a filter will let through. */
	if (!session->filter && pool_jobs(session->pool) > 1)
		session->sequencer.preloader =
			(struct preloader){ session->pool, &session->options.resolve };
	*result = TAKE(session);
	return NULL;
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	sequencer_free(&session->sequencer);
	workers_free(&session->workers);
	frame_store_free(&session->frames);
	filter_destroy(session->filter);
	machine_destroy(session->machine);
	look_ahead_free(&session->look_ahead);
	catalog_destroy(session->catalog);
	if (!session->options.pool)
		pool_destroy(session->pool);
	free(session);
}

struct error *session_take_over_trackers(struct session *session, const struct session *old)
{
	return tracking_take_over(&session->sequencer.tracking, &old->sequencer.tracking);
}

static struct filter_outcome outcome_of(const struct session *session,
					const struct session_totals *totals)
{
	const struct stack_filter *stacks = session->frames.filter;
	const struct sequencer *sequencer = &session->sequencer;
	const struct recording_info *info = session_info(session);

	return (struct filter_outcome){
		.unmatched = stacks ? stacks->given & ~totals->matches : 0,
		.missed_times = sequencer->has_begun && totals->has_untimely && !totals->has_timely,
		.first = sequencer->first_sample_time,
		.last = sequencer->last_sample_time,
		.first_time_of_day = recording_time_of_day(info, sequencer->first_sample_time),
	};
}

struct error *session_run(struct session *session, struct consumer *consumer)
{
	session->workers.consumer = consumer;
	TRY(sequencer_run(&session->sequencer));
	session->catalog->systems.items[0]->pokes.are_complete = true;

	struct session_totals totals = session_totals(session);
	struct filter_outcome outcome = outcome_of(session, &totals);

	if (totals.stackless && !session_info(session)->is_live)
		notify(session->catalog->notifier, NOTICE_WARNING,
		       "%s: %s has no call chains, so patterns see only the sampled function; record with -g",
		       session_info(session)->path, totals.stackless->name);
	if (session->options.outcome)
		*session->options.outcome = outcome;
	if (session->options.outcome || session_info(session)->is_live)
		return NULL;
	/* It cannot wait for session_warn(), since most views fail if no sample is left. */
	return filter_outcome_warn(&outcome, session_info(session)->path,
				   session->catalog->notifier);
}

void session_warn(struct session *session)
{
	const struct notifier *notifier = session->catalog->notifier;
	struct session_totals totals = session_totals(session);

	warn_of_missing_samples(notifier, &totals, session_info(session)->path);
	tracking_warn(&session->sequencer.tracking, notifier);
	warn_of_doubtful_sources(session->catalog);
	warn_of_broken_chains(session->catalog, &session->workers, &totals);
	warn_of_poor_samples(notifier, &totals);
}

struct error *session_frame_at(struct session *session, const struct thread_context *context,
			       enum cpu_mode mode, struct runtime_addr address, uint64_t time,
			       const struct frame **frame)
{
	return frame_store_at(&session->frames, context, mode, ADDRESS_ASKED, address, time, frame);
}

struct error *session_put_symbol(struct session *session, const struct resolved_sample *sample,
				 enum cpu_mode mode, struct runtime_addr address, struct text *out)
{
	struct mapped_address location;
	const struct frame *frame;

	/* Most addresses are of the heap, and a frame for each would be kept for good. */
	TRY(thread_context_locate(sample->context, mode, address, &location));
	if (!location.object)
		return NULL;
	TRY(frame_store_at(&session->frames, sample->context, mode, ADDRESS_DATA, address,
			   sample->sample->time, &frame));
	if (!frame->is_named)
		return NULL;

	uint64_t offset = location.offset.value - frame->function->symbol.offset.value;

	text_puts(out, frame->function->name);
	if (offset) {
		text_puts(out, "+0x");
		text_put_hex(out, offset, 0);
	}
	return NULL;
}

struct error *session_resolve_end(struct session *session, const struct worker *worker,
				  const struct span *span, const struct resolved_sample **end)
{
	return workers_resolve_end(&session->workers, worker->number, span, end);
}

const char *session_cgroup_of(const struct session *session, const struct resolved_sample *sample)
{
	return cgroups_path_of(&session->sequencer.cgroups, sample);
}

const char *session_cgroup_namespace_of(const struct session *session,
					const struct resolved_sample *sample)
{
	return cgroups_namespace_of(&session->sequencer.cgroups, sample);
}

struct error *session_frame_in(struct session *session, struct object *object, struct place place,
			       const struct frame **frame)
{
	enum cpu_mode mode = object_is_in_kernel(object) ? MODE_KERNEL : MODE_USER;
	struct frame_set *set;

	if (object->system->guest_pid != HOST_PID)
		mode = mode == MODE_KERNEL ? MODE_GUEST_KERNEL : MODE_GUEST_USER;
	TRY(frame_store_set(&session->frames, object, mode, ADDRESS_ASKED, &set));
	return frame_store_get(&session->frames, set, place, frame);
}

const struct session_options *session_options(const struct session *session)
{
	return &session->options;
}

struct record_source *session_source(const struct session *session)
{
	return session->source;
}

const struct recording_info *session_info(const struct session *session)
{
	return session->source->info;
}

struct catalog *session_catalog(const struct session *session)
{
	return session->catalog;
}

struct machine *session_machine(const struct session *session)
{
	return session->machine;
}

uint64_t session_start_time(const struct session *session)
{
	return session->sequencer.has_begun ? session->sequencer.first_sample_time : UINT64_MAX;
}

unsigned session_jobs(const struct session *session)
{
	return pool_jobs(session->pool);
}

struct session_totals session_totals(const struct session *session)
{
	struct session_totals sum = workers_totals(&session->workers);

	sum.lost_samples = session->sequencer.lost_samples;
	sum.lost_records = session->sequencer.lost_records;
	return sum;
}

uint64_t session_chains_broken_by(const struct session *session, const struct object *culprit)
{
	return workers_chains_broken_by(&session->workers, culprit);
}

struct error *session_list_frames(struct session *session, struct frame_list *frames)
{
	const struct frame_list *all = &session->frames.frames_by_id;

	LOCK(&session->frames.lock);
	frames->list.count = 0;
	TRY(vec_reserve(&frames->list, all->list.count));
	vec_for_each(frame, &all->list)
		frames->list.items[frames->list.count++] = *frame;
	return NULL;
}

size_t session_function_count(struct session *session)
{
	LOCK(&session->frames.lock);
	return session->frames.functions_by_id.count;
}

const struct function *session_function(struct session *session, uint32_t id)
{
	LOCK(&session->frames.lock);
	return session->frames.functions_by_id.items[id];
}
