#include "profile/collector.h"

#include <assert.h>

#include "profile/code/code_times.h"
#include "profile/table/sample_reader.h"
#include "profile/tally.h"
#include "session/blame.h"

enum {
	RECENT_ROW_CONTEXTS = 64,
	BRANCH_BITS = 12, /* enough to number the branches of any record */
	ROWS_PER_STEP = 8192,
};

/* What one worker has counted. */
struct worker_counts {
	struct tally rows;     /* by the ids of a context and a stack */
	struct table measures; /* arrays of sums in `arena`, under the keys of `rows` */
	struct table periods;  /* distributions in `arena`, under the same keys */
	struct arena arena;
	struct arena stacks;	    /* those that this worker added to the store */
	struct activity activity;   /* its subjects are the keys of `rows` too */
	struct timed_samples times; /* and so are its rows */
	struct code_times code_times;
	struct row_context recent_row_contexts[RECENT_ROW_CONTEXTS];
};

struct collector {
	struct consumer consumer;
	struct session *session;
	struct profile_options options;
	struct row_store *store;
	struct sample_reader *reader; /* NULL without `sample_keys` */
	size_t measure_count;
	bool has_conditions;
	const struct text_pokes *pokes;
	VEC(struct worker_counts) by_worker;
	bool is_running; /* while true, only the workers touch their counts */
};

static struct worker_counts *counts_of(struct collector *collector, const struct worker *worker)
{
	assert(collector->is_running && worker->number < collector->by_worker.count);
	return &collector->by_worker.items[worker->number];
}

static ALWAYS_INLINE struct error *find_row_context(struct collector *collector,
						    const struct worker *worker,
						    const struct resolved_sample *sample,
						    const struct frame *leaf,
						    const struct row_context **found)
{
	const struct profile_options *options = &collector->options;
	struct worker_counts *counts = &collector->by_worker.items[worker->number];
	struct row_context wanted = {
		.event = sample->event,
		.thread = options->merges_threads ? sample->thread->comm_stand_in : sample->thread,
		.cpu = options->by_cpu ? sample->sample->cpu : NO_CPU,
		.state = unlikely(sample->span) ? sample->span->state : THREAD_UNSTATED,
		.is_left_out = sample->is_left_out,
	};
	size_t slot = hash_spread((uintptr_t)wanted.thread + (uintptr_t)wanted.event + wanted.cpu +
				  wanted.state + wanted.is_left_out);
	struct row_context *recent = &counts->recent_row_contexts[slot % RECENT_ROW_CONTEXTS];

	if (unlikely(collector->reader))
		TRY(sample_reader_label(collector->reader, worker, sample, collector->store,
					&wanted.labels));
	if (unlikely(collector->pokes->count) && sample->mode == MODE_KERNEL)
		TRY(code_time_find(&counts->code_times, leaf->function, sample->record->time,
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

/* Interns a window's stacks. Each loop prefetches for the next, so that cache misses overlap. */
static struct error *find_stacks(struct stack_set *set, struct arena *arena,
				 const struct resolved_sample *samples, size_t count,
				 const struct row_stack **stacks)
{
	struct stack_probe probes[WINDOW_SAMPLES];

	for (size_t i = 0; i < count; i++)
		probes[i] = stack_set_probe(
			set, row_stack_hash(sampled_stack_head(&samples[i]), samples[i].stack));
	for (size_t i = 0; i < count; i++) {
		stacks[i] = stack_probe_next(&probes[i]);
		prefetch(stacks[i]);
		prefetch((const void *)((uintptr_t)stacks[i] + CACHE_LINE));
	}
	for (size_t i = 0; i < count; i++) {
		if (likely(stacks[i] && row_stack_is(stacks[i], sampled_stack_head(&samples[i]),
						     samples[i].stack)))
			continue;

		struct row_stack head = sampled_stack(&samples[i]);

		TRY(stack_set_intern(set, arena, &head, samples[i].stack, &stacks[i]));
	}
	return NULL;
}

static bool has_time(const struct resolved_sample *sample, uint64_t start)
{
	uint64_t time = sample->record->time;

	return sample->event->attr.sample_type & PERF_SAMPLE_TIME && start != UINT64_MAX &&
	       (time || !start) && time < PERFS_OFF_CPU_SUM_TIME;
}

static struct error *count_activity(struct activity *activity, const struct resolved_sample *sample,
				    const struct row_stack *stack, uint64_t key, uint64_t start)
{
	bool is_caller = unlikely(sample->hidden_leaf) && sample->leaf->is_return_address;
	uint64_t position =
		sample->ip->place.offset.value - stack->function_start.value - is_caller;
	int64_t time = (int64_t)(sample->record->time - start);
	/* A function too large for 32 bits is never annotated. */
	struct activity_cell cell = { key, (uint32_t)MIN(position, UINT32_MAX),
				      .period = sample->period };

	if (unlikely(!has_time(sample, start)))
		return activity_add_untimed(activity, cell);
	if (unlikely(sample->span) && span_is_divisible(sample->span))
		return activity_add_span(activity, cell, time);
	return activity_add_at(activity, cell, time);
}

static struct error *count_measures(const struct collector *collector, struct worker_counts *counts,
				    const struct resolved_sample *sample, uint64_t key)
{
	uint64_t *sums = table_get(&counts->measures, key);

	if (!sums) {
		sums = TRY_ALLOC(
			arena_array(&counts->arena, collector->measure_count, sizeof(*sums)));
		TRY(table_add(&counts->measures, key, sums));
	}
	sample_reader_measure(collector->reader, sample, sums);
	return NULL;
}

static struct error *count_period(const struct collector *collector, struct worker_counts *counts,
				  const struct resolved_sample *sample, uint64_t key)
{
	struct distribution *known = table_get(&counts->periods, key), *periods = known;

	TRY(distribution_add(&periods, &counts->arena, collector->options.periods, sample->period,
			     sample->record->time));
	return known ? NULL : table_add(&counts->periods, key, periods);
}

static struct error *keep_time(struct worker_counts *counts, const struct resolved_sample *sample,
			       uint64_t key)
{
	return vec_push(&counts->times.list,
			(struct timed_sample){ key, sample->sequence, sample->record->time,
					       sample->period });
}

static struct error *count_samples(struct consumer *consumer, const struct worker *worker,
				   const struct resolved_sample *samples, size_t count)
{
	struct collector *collector = container_of(consumer, struct collector, consumer);
	struct worker_counts *counts = counts_of(collector, worker);
	const struct row_stack *stacks[WINDOW_SAMPLES];
	const struct row_context *context;
	uint64_t start =
		collector->options.keeps_activity ? session_start_time(collector->session) : 0;

	TRY(find_stacks(&collector->store->stacks, &counts->stacks, samples, count, stacks));
	for (size_t i = 0; i < count; i++) {
		bool is_admitted = true;

		if (unlikely(collector->has_conditions))
			TRY(sample_reader_admits(collector->reader, worker, &samples[i],
						 &is_admitted));
		if (!is_admitted)
			continue;
		TRY(find_row_context(collector, worker, &samples[i], samples[i].leaf, &context));

		uint64_t key = row_key(context->id, stacks[i]);

		TRY(tally_add(&counts->rows, key, samples[i].period, samples[i].sequence));
		if (unlikely(collector->options.keeps_times))
			TRY(keep_time(counts, &samples[i], key));
		if (unlikely(collector->measure_count))
			TRY(count_measures(collector, counts, &samples[i], key));
		if (unlikely(collector->options.periods))
			TRY(count_period(collector, counts, &samples[i], key));
		if (collector->options.keeps_activity)
			TRY(count_activity(&counts->activity, &samples[i], stacks[i], key, start));
	}
	return NULL;
}

static struct error *count_blamed(struct consumer *consumer, const struct worker *worker,
				  const struct resolved_sample *sample)
{
	struct resolved_sample blamed = *sample;

	if (sample->span && thread_state_is_wait(sample->span->state)) {
		blamed.ip = blame_caller(sample);
		blamed.leaf = blamed.ip->frame;
	}
	return count_samples(consumer, worker, &blamed, 1);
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
	struct worker_counts *counts = counts_of(collector, worker);
	const struct row_stack *stack;
	const struct row_context *context;

	for (size_t i = 0; i < sample->branch_count; i++) {
		struct resolved_branch branch = resolved_branch(sample, i);
		struct row_stack head = sampled_stack(sample);

		head.leaf = branch.from;
		head.branch_target = branch.to;
		head.branch_prediction = (uint8_t)prediction_of(&branch.recorded);
		head.branch_cycles = branch.recorded.cycles;
		TRY(find_row_context(collector, worker, sample, branch.from, &context));
		TRY(stack_set_intern(&collector->store->stacks, &counts->stacks, &head,
				     sample->stack, &stack));
		TRY(tally_add(&counts->rows, row_key(context->id, stack), 1,
			      (sample->sequence << BRANCH_BITS) + i));
	}
	return NULL;
}

struct error *collector_create(struct session *session, const struct profile_options *options,
			       struct row_store *store, struct collector **collector)
{
	*collector = TRY_ALLOC(malloc(sizeof(**collector)));
	**collector = (struct collector){
		.consumer.order = IN_ANY_ORDER,
		.session = session,
		.options = *options,
		.store = store,
		.pokes = &session_catalog(session)->systems.items[0]->pokes,
	};
	if (options->by_branch)
		(*collector)->consumer.sample = count_branches;
	else if (options->blames_waits)
		(*collector)->consumer.sample = count_blamed;
	else
		(*collector)->consumer.samples = count_samples;
	if (options->sample_keys) {
		(*collector)->measure_count = options->sample_keys->measures.count;
		(*collector)->has_conditions = options->sample_keys->condition_count;
		TRY(sample_reader_create(session, options->sample_keys, &(*collector)->reader));
	}
	return vec_resize(&(*collector)->by_worker, session_jobs(session));
}

void collector_destroy(struct collector *collector)
{
	if (!collector)
		return;
	assert(!collector->is_running);
	vec_for_each(counts, &collector->by_worker) {
		tally_free(&counts->rows);
		table_free(&counts->measures);
		table_free(&counts->periods);
		arena_free(&counts->arena);
		activity_free(&counts->activity);
		arena_absorb(&collector->store->arena, &counts->stacks);
		vec_free(&counts->times.list);
		code_times_free(&counts->code_times);
	}
	vec_free(&collector->by_worker);
	sample_reader_destroy(collector->reader);
	free(collector);
}

static struct error *settle_counts(void *context, size_t worker)
{
	return tally_settle(&((struct collector *)context)->by_worker.items[worker].rows);
}

struct error *collector_run(struct collector *collector)
{
	assert(!collector->is_running);
	collector->is_running = true;

	struct error *error = session_run(collector->session, &collector->consumer);

	collector->is_running = false;
	if (error)
		return error;
	return pool_for(session_catalog(collector->session)->pool, collector->by_worker.count,
			settle_counts, collector);
}

/* The counts of all workers, on their way to a profile. */
struct row_handover {
	struct collector *collector;
	const struct tally *rows;
	struct profile *profile;
};

static struct error *number_rows(void *context, size_t worker)
{
	const struct row_handover *handover = context;
	struct worker_counts *counts = &handover->collector->by_worker.items[worker];

	vec_for_each(cell, &counts->activity.cells)
		cell->subject = tally_position_of(handover->rows, cell->subject);
	vec_for_each(sample, &counts->times.list)
		sample->row = tally_position_of(handover->rows, sample->row);
	return NULL;
}

static struct error *take_activity(struct collector *collector, struct profile *profile)
{
	profile->activity = TRY_ALLOC(arena_new(&profile->store.arena, struct activity));
	vec_for_each(counts, &collector->by_worker)
		TRY(activity_absorb(profile->activity, &counts->activity));
	return NULL;
}

static struct error *take_times(struct collector *collector, struct profile *profile)
{
	vec_for_each(counts, &collector->by_worker) {
		TRY(vec_push(&profile->times, counts->times));
		counts->times = (struct timed_samples){ 0 };
	}
	return NULL;
}

static struct error *take_measures(const struct collector *collector, struct profile *profile)
{
	size_t count = profile->measure_count = collector->measure_count;

	TRY(vec_resize(&profile->measures, profile->rows.count * count));
	for (size_t i = 0; count && i < profile->rows.count; i++) {
		const struct profile_row *row = &profile->rows.items[i];

		vec_for_each(counts, &collector->by_worker) {
			const uint64_t *sums =
				table_get(&counts->measures, row_key(row->context->id, row->stack));

			if (sums)
				measures_add(&profile->measures.items[i * count], sums, count);
		}
	}
	return NULL;
}

static struct error *take_periods(const struct collector *collector, struct profile *profile)
{
	TRY(vec_resize(&profile->periods, profile->rows.count));
	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = &profile->rows.items[i];

		vec_for_each(counts, &collector->by_worker)
			TRY(distribution_merge(&profile->periods.items[i], &profile->store.arena,
					       table_get(&counts->periods,
							 row_key(row->context->id, row->stack))));
	}
	return NULL;
}

static struct error *absorb_tally(void *context, size_t earlier, size_t later)
{
	struct worker_counts *counts = ((struct collector *)context)->by_worker.items;

	return tally_absorb(&counts[earlier].rows, &counts[later].rows);
}

static struct error *make_rows(void *context, size_t first, size_t end)
{
	const struct row_handover *handover = context;
	const struct row_store *store = handover->collector->store;

	for (size_t i = first; i < end; i++) {
		const struct tally_entry *entry = &handover->rows->entries.items[i];

		handover->profile->rows.items[i] =
			(struct profile_row){ entry->weight,
					      store->contexts.items[entry->key >> 32],
					      stack_set_get(&store->stacks, (uint32_t)entry->key) };
	}
	return NULL;
}

struct error *collector_take_rows(struct collector *collector, struct profile *profile)
{
	const struct profile_options *options = &collector->options;
	struct pool *pool = session_catalog(collector->session)->pool;
	struct tally *all = &collector->by_worker.items[0].rows;
	struct row_handover handover = { collector, all, profile };

	assert(!collector->is_running);
	stack_set_seal(&collector->store->stacks);
	TRY(pool_fold(pool, collector->by_worker.count, absorb_tally, collector));
	TRY(tally_sort(all, pool));
	TRY(vec_reserve(&profile->rows, all->entries.count));
	profile->rows.count = all->entries.count;
	TRY(pool_for_ranges(pool, profile->rows.count, ROWS_PER_STEP, make_rows, &handover));
	if (options->keeps_activity || options->keeps_times) {
		tally_index_again(all);
		TRY(pool_for(pool, collector->by_worker.count, number_rows, &handover));
	}
	tally_free(all);
	if (options->keeps_activity)
		TRY(take_activity(collector, profile));
	if (options->keeps_times)
		TRY(take_times(collector, profile));
	if (options->periods)
		TRY(take_periods(collector, profile));
	return take_measures(collector, profile);
}
