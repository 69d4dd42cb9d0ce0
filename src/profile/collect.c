/* Counts a session's samples on its workers. */
#include "profile/profile.h"
#include "profile/sample_store.h"

enum {
	RECENT_ORIGINS = 64,
	BRANCH_BITS = 12, /* a record has room for fewer branches */
};

/* What one worker has counted. */
struct counter {
	struct tally rows;	/* by the ids of an origin and a stack */
	VEC(struct tally) hits; /* by event index */
	struct sample_origin recent_origins[RECENT_ORIGINS];
};

struct collector {
	struct consumer consumer;
	const struct profile_options *options;
	struct sample_store *store;
	VEC(struct counter) counters; /* by worker */
};

static void collector_free(struct collector *collector)
{
	vec_for_each(counter, &collector->counters) {
		tally_free(&counter->rows);
		vec_for_each(hits, &counter->hits)
			tally_free(hits);
		vec_free(&counter->hits);
	}
	vec_free(&collector->counters);
}

static ALWAYS_INLINE struct error *find_origin(struct collector *collector,
					       const struct worker *worker,
					       const struct resolved_sample *sample, uint32_t *id)
{
	const struct profile_options *options = collector->options;
	struct sample_origin wanted = {
		.event = sample->event,
		.thread = options->merges_threads ? sample->thread->namesakes : sample->thread,
		.cpu = options->by_cpu ? sample->sample->cpu : NO_CPU,
	};
	size_t slot = hash_spread((uintptr_t)wanted.thread + (uintptr_t)wanted.event + wanted.cpu);
	struct sample_origin *recent =
		&collector->counters.items[worker->number].recent_origins[slot % RECENT_ORIGINS];

	if (unlikely(options->labeler))
		TRY(options->labeler->label(options->labeler, worker, sample, &wanted.label));
	if (unlikely(!same_origin(recent, &wanted))) {
		const struct sample_origin *origin;

		TRY(sample_store_origin(collector->store, &wanted, &origin));
		*recent = *origin;
	}
	*id = recent->id;
	return NULL;
}

static ALWAYS_INLINE struct stack_head head_of(const struct resolved_sample *sample)
{
	return (struct stack_head){
		.leaf = sample->leaf,
		.details = stack_details(sample->depth, sample->stack_end, PREDICTION_UNKNOWN, 0),
	};
}

/* Each step starts fetching what the next one reads, so that the samples' waits overlap. */
static struct error *find_stacks(struct sample_store *store, const struct resolved_sample *samples,
				 size_t count, const struct sample_stack **stacks)
{
	uint64_t hashes[WINDOW_SAMPLES];

	for (size_t i = 0; i < count; i++) {
		struct stack_head head = head_of(&samples[i]);

		hashes[i] = hash_stack(&head, samples[i].stack);
		shared_table_prefetch(&store->stack_table, hashes[i]);
	}
	for (size_t i = 0; i < count; i++) {
		stacks[i] = shared_table_get(&store->stack_table, hashes[i]);
		prefetch(stacks[i]);
		prefetch((const void *)((uintptr_t)stacks[i] + CACHE_LINE));
	}
	for (size_t i = 0; i < count; i++) {
		struct stack_head head = head_of(&samples[i]);

		if (unlikely(!stacks[i] || !sample_stack_is(stacks[i], &head, samples[i].stack))) {
			struct stack_head copy = head;

			TRY(sample_store_stack(store, &copy, samples[i].stack, &stacks[i]));
		}
	}
	return NULL;
}

static struct error *count_hit(struct counter *counter, const struct resolved_sample *sample,
			       const struct sample_stack *stack)
{
	uint64_t position = sample->ip->place.offset.value - stack->function_start.value;
	size_t event = sample->event->index;

	if (unlikely(event >= counter->hits.count))
		TRY(vec_resize(&counter->hits, event + 1));
	return tally_add(&counter->hits.items[event], hit_key(stack->function_id, position),
			 sample->period, 0);
}

static struct error *count_samples(struct consumer *consumer, const struct worker *worker,
				   const struct resolved_sample *samples, size_t count)
{
	struct collector *collector = container_of(consumer, struct collector, consumer);
	struct counter *counter = &collector->counters.items[worker->number];
	const struct sample_stack *stacks[WINDOW_SAMPLES];
	uint32_t origin_id;

	TRY(find_stacks(collector->store, samples, count, stacks));
	for (size_t i = 0; i < count; i++) {
		TRY(find_origin(collector, worker, &samples[i], &origin_id));
		TRY(tally_add(&counter->rows, row_key(origin_id, stacks[i]), samples[i].period,
			      samples[i].sequence));
		if (collector->options->counts_hits)
			TRY(count_hit(counter, &samples[i], stacks[i]));
	}
	return NULL;
}

static enum branch_prediction prediction_of(const struct sample_branch *branch)
{
	return branch->mispredicted ? PREDICTION_WRONG
	       : branch->predicted  ? PREDICTION_RIGHT
				    : PREDICTION_UNKNOWN;
}

static struct error *count_branches(struct consumer *consumer, const struct worker *worker,
				    const struct resolved_sample *sample)
{
	struct collector *collector = container_of(consumer, struct collector, consumer);
	struct tally *rows = &collector->counters.items[worker->number].rows;
	const struct sample_stack *stack;
	uint32_t origin_id;

	TRY(find_origin(collector, worker, sample, &origin_id));
	for (size_t i = 0; i < sample->branch_count; i++) {
		struct resolved_branch branch = resolved_branch(sample, i);
		struct stack_head head = {
			.leaf = branch.from,
			.branch_target = branch.to,
			.details = stack_details(sample->depth, sample->stack_end,
						 prediction_of(&branch.recorded),
						 branch.recorded.cycles),
		};

		TRY(sample_store_stack(collector->store, &head, sample->stack, &stack));
		TRY(tally_add(rows, row_key(origin_id, stack), 1,
			      (sample->sequence << BRANCH_BITS) + i));
	}
	return NULL;
}

static struct error *settle_counter(void *context, size_t worker)
{
	struct counter *counter = &((struct collector *)context)->counters.items[worker];

	vec_for_each(hits, &counter->hits)
		TRY(tally_settle(hits));
	return tally_settle(&counter->rows);
}

static struct error *take_hits(struct profile *profile, struct counter *counter)
{
	for (size_t event = 0; event < counter->hits.count; event++) {
		TRY(vec_push(&profile->hits,
			     (struct event_hits){ event, counter->hits.items[event] }));
		counter->hits.items[event] = (struct tally){ 0 };
	}
	return NULL;
}

struct error *profile_count(struct session *session, const struct profile_options *options,
			    struct profile **result)
{
	AUTO(profile_destroyp) struct profile *profile = NULL;
	AUTO(collector_free) struct collector collector = { .options = options };

	TRY(profile_create(session, &profile));
	collector.store = profile->store = TRY_ALLOC(calloc(1, sizeof(*profile->store)));
	collector.consumer = options->by_branch ? (struct consumer){ .sample = count_branches }
						: (struct consumer){ .samples = count_samples };
	collector.consumer.order = IN_ANY_ORDER;
	TRY(vec_resize(&collector.counters, session_jobs(session)));
	TRY(session_run(session, &collector.consumer));
	TRY(pool_for(session_catalog(session)->pool, collector.counters.count, settle_counter,
		     &collector));

	/* A pipe may have brought more events. */
	TRY(vec_resize(&profile->totals, session_info(session)->events.count));
	vec_for_each(counter, &collector.counters) {
		TRY(take_hits(profile, counter));
		TRY(vec_push(&profile->unlisted, counter->rows));
		counter->rows = (struct tally){ 0 };
	}
	*result = TAKE(profile);
	return NULL;
}
