#include "profile/collector.h"

#include "profile/table/sample_reader.h"

enum {
	RECENT_ROW_CONTEXTS = 64,
	BRANCH_BITS = 12, /* enough to number the branches of any record */
};

/* What one worker has counted. */
struct counter {
	struct tally rows;     /* by the ids of an context and a stack */
	struct table measures; /* arrays of sums in `arena`, under the keys of `rows` */
	struct arena arena;
	VEC(struct tally) hits; /* by event index */
	VEC(struct timed_hit) timed_hits;
	struct code_times code_times;
	struct row_context recent_row_contexts[RECENT_ROW_CONTEXTS];
};

struct collector {
	struct consumer consumer;
	struct session *session;
	struct profile_options options;
	struct row_store *store;
	struct sample_reader *reader; /* NULL unless there are labels or measures */
	size_t measure_count;
	const struct text_pokes *pokes;
	VEC(struct counter) counters; /* by worker */
};

static ALWAYS_INLINE struct error *find_row_context(struct collector *collector,
						    const struct worker *worker,
						    const struct resolved_sample *sample,
						    const struct frame *leaf,
						    const struct row_context **found)
{
	const struct profile_options *options = &collector->options;
	struct counter *counter = &collector->counters.items[worker->number];
	struct row_context wanted = {
		.event = sample->event,
		.thread = options->merges_threads ? sample->thread->namesakes : sample->thread,
		.cpu = options->by_cpu ? sample->sample->cpu : NO_CPU,
	};
	size_t slot = hash_spread((uintptr_t)wanted.thread + (uintptr_t)wanted.event + wanted.cpu);
	struct row_context *recent = &counter->recent_row_contexts[slot % RECENT_ROW_CONTEXTS];

	if (unlikely(collector->reader))
		TRY(sample_reader_label(collector->reader, worker, sample, collector->store,
					&wanted.labels));
	if (unlikely(collector->pokes->count) && sample->mode == MODE_KERNEL)
		TRY(code_time_find(&counter->code_times, leaf->function, sample->record->time,
				   &wanted.code_time));
	if (unlikely(!same_row_context(recent, &wanted))) {
		const struct row_context *context;

		TRY(row_store_context(collector->store, &wanted, &context));
		*recent = *context;
	}
	*found = recent;
	return NULL;
}

static uint64_t row_key(uint32_t context_id, const struct row_stack *stack)
{
	return (uint64_t)context_id << 32 | stack->id;
}

/* Each step starts fetching what the next one reads, so that the samples' waits overlap. */
static struct error *find_stacks(struct row_store *store, const struct resolved_sample *samples,
				 size_t count, const struct row_stack **stacks)
{
	uint64_t hashes[WINDOW_SAMPLES];

	for (size_t i = 0; i < count; i++) {
		struct row_stack head;

		row_stack_set_head(&head, &samples[i]);
		hashes[i] = hash_stack(&head, samples[i].stack);
		shared_table_prefetch(&store->stack_table, hashes[i]);
	}
	for (size_t i = 0; i < count; i++) {
		stacks[i] = shared_table_get(&store->stack_table, hashes[i]);
		prefetch(stacks[i]);
		prefetch((const void *)((uintptr_t)stacks[i] + CACHE_LINE));
	}
	for (size_t i = 0; i < count; i++) {
		struct row_stack head;

		row_stack_set_head(&head, &samples[i]);
		if (unlikely(!stacks[i] || !row_stack_is(stacks[i], &head, samples[i].stack))) {
			/* So that the head can live in registers. */
			struct row_stack copy = head;

			TRY(row_store_stack(store, &copy, samples[i].stack, &stacks[i]));
		}
	}
	return NULL;
}

static struct error *count_hit(struct counter *counter, const struct resolved_sample *sample,
			       const struct row_stack *stack, uint64_t code_time)
{
	uint64_t position = sample->ip->place.offset.value - stack->function_start.value;
	uint64_t key = hit_key(stack->function_id, position);
	size_t event = sample->event->index;

	if (unlikely(code_time))
		return vec_push(&counter->timed_hits,
				(struct timed_hit){ key, sample->period, code_time, event });
	if (unlikely(event >= counter->hits.count))
		TRY(vec_resize(&counter->hits, event + 1));
	return tally_add(&counter->hits.items[event], key, sample->period, 0);
}

static struct error *count_measures(const struct collector *collector, struct counter *counter,
				    const struct resolved_sample *sample, uint64_t key)
{
	uint64_t *sums = table_get(&counter->measures, key);

	if (!sums) {
		sums = TRY_ALLOC(
			arena_array(&counter->arena, collector->measure_count, sizeof(*sums)));
		TRY(table_add(&counter->measures, key, sums));
	}
	sample_reader_measure(collector->reader, sample, sums);
	return NULL;
}

static struct error *count_samples(struct consumer *consumer, const struct worker *worker,
				   const struct resolved_sample *samples, size_t count)
{
	struct collector *collector = container_of(consumer, struct collector, consumer);
	struct counter *counter = &collector->counters.items[worker->number];
	const struct row_stack *stacks[WINDOW_SAMPLES];
	const struct row_context *context;

	TRY(find_stacks(collector->store, samples, count, stacks));
	for (size_t i = 0; i < count; i++) {
		TRY(find_row_context(collector, worker, &samples[i], samples[i].leaf, &context));
		TRY(tally_add(&counter->rows, row_key(context->id, stacks[i]), samples[i].period,
			      samples[i].sequence));
		if (unlikely(collector->measure_count))
			TRY(count_measures(collector, counter, &samples[i],
					   row_key(context->id, stacks[i])));
		if (collector->options.counts_hits)
			TRY(count_hit(counter, &samples[i], stacks[i], context->code_time));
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
	const struct row_stack *stack;
	const struct row_context *context;

	for (size_t i = 0; i < sample->branch_count; i++) {
		struct resolved_branch branch = resolved_branch(sample, i);
		struct row_stack head;

		row_stack_set_head(&head, sample);
		head.leaf = branch.from;
		head.branch_target = branch.to;
		head.branch_prediction = (uint8_t)prediction_of(&branch.recorded);
		head.branch_cycles = branch.recorded.cycles;
		TRY(find_row_context(collector, worker, sample, branch.from, &context));
		TRY(row_store_stack(collector->store, &head, sample->stack, &stack));
		TRY(tally_add(rows, row_key(context->id, stack), 1,
			      (sample->sequence << BRANCH_BITS) + i));
	}
	return NULL;
}

struct error *collector_create(struct session *session, const struct profile_options *options,
			       struct row_store *store, struct collector **collector)
{
	*collector = TRY_ALLOC(malloc(sizeof(**collector)));
	**collector = (struct collector){
		.consumer.sample = options->by_branch ? count_branches : NULL,
		.consumer.samples = options->by_branch ? NULL : count_samples,
		.consumer.order = IN_ANY_ORDER,
		.session = session,
		.options = *options,
		.store = store,
		.pokes = &session_catalog(session)->systems.items[0]->pokes,
	};
	if (options->sample_keys) {
		(*collector)->measure_count = options->sample_keys->measures.count;
		TRY(sample_reader_create(session, options->sample_keys, &(*collector)->reader));
	}
	return vec_resize(&(*collector)->counters, session_jobs(session));
}

void collector_destroy(struct collector *collector)
{
	if (!collector)
		return;
	vec_for_each(counter, &collector->counters) {
		tally_free(&counter->rows);
		table_free(&counter->measures);
		arena_free(&counter->arena);
		vec_for_each(hits, &counter->hits)
			tally_free(hits);
		vec_free(&counter->hits);
		vec_free(&counter->timed_hits);
		code_times_free(&counter->code_times);
	}
	vec_free(&collector->counters);
	sample_reader_destroy(collector->reader);
	free(collector);
}

static struct error *settle_counter(void *context, size_t worker)
{
	struct counter *counter = &((struct collector *)context)->counters.items[worker];

	vec_for_each(hits, &counter->hits)
		TRY(tally_settle(hits));
	return tally_settle(&counter->rows);
}

struct error *collector_run(struct collector *collector)
{
	TRY(session_run(collector->session, &collector->consumer));
	return pool_for(session_catalog(collector->session)->pool, collector->counters.count,
			settle_counter, collector);
}

struct error *collector_take_hits(struct collector *collector, struct profile *profile)
{
	vec_for_each(counter, &collector->counters) {
		for (size_t event = 0; event < counter->hits.count; event++) {
			struct tally *hits = &counter->hits.items[event];

			TRY(vec_push(&profile->hits, (struct event_hits){ event, *hits }));
			*hits = (struct tally){ 0 };
		}
		vec_for_each(hit, &counter->timed_hits)
			TRY(vec_push(&profile->timed_hits, *hit));
		vec_free(&counter->timed_hits);
	}
	return NULL;
}

static struct error *take_measures(const struct collector *collector, struct profile *profile)
{
	size_t count = profile->measure_count = collector->measure_count;

	TRY(vec_resize(&profile->measures, profile->rows.count * count));
	for (size_t i = 0; count && i < profile->rows.count; i++) {
		const struct profile_row *row = &profile->rows.items[i];

		vec_for_each(counter, &collector->counters) {
			const uint64_t *sums = table_get(&counter->measures,
							 row_key(row->context->id, row->stack));

			if (sums)
				measures_add(&profile->measures.items[i * count], sums, count);
		}
	}
	return NULL;
}

struct error *collector_take_rows(struct collector *collector, struct profile *profile)
{
	const struct row_store *store = collector->store;
	AUTO(tally_free) struct tally all = { 0 };

	vec_for_each(counter, &collector->counters)
		TRY(tally_absorb(&all, &counter->rows));
	TRY(tally_sort(&all));
	TRY(vec_reserve(&profile->rows, all.entries.count));
	vec_for_each(entry, &all.entries)
		profile->rows.items[profile->rows.count++] = (struct profile_row){
			.weight = entry->weight,
			.context = store->contexts.items[entry->key >> 32],
			.stack = store->stacks.items[(uint32_t)entry->key],
		};
	return take_measures(collector, profile);
}
