#include "profile/collector.h"

#include <assert.h>

#include "base/sort.h"
#include "profile/code/code_times.h"
#include "profile/table/sample_reader.h"
#include "profile/tally.h"
#include "session/blame.h"

enum {
	RECENT_ROW_CONTEXTS = 64,
	BRANCH_BITS = 12, /* enough to number the branches of any record */
};

/* A sample that is not added up with others, because its time is kept. */
struct lone_sample {
	uint64_t sequence; /* the first member, as sort_by_key() requires */
	uint64_t row_key, time, period;
};

/* What one worker has counted. */
struct worker_counts {
	struct tally rows;     /* by the ids of a context and a stack */
	struct table measures; /* arrays of sums in `arena`, under the keys of `rows` */
	struct table periods;  /* distributions in `arena`, under the same keys */
	struct arena arena;
	struct activity activity;	      /* its subjects are the keys of `rows` too */
	VEC(struct lone_sample) lone_samples; /* used instead of `rows` with `keeps_times` */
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
static struct error *find_stacks(struct row_store *store, const struct resolved_sample *samples,
				 size_t count, const struct row_stack **stacks)
{
	uint64_t hashes[WINDOW_SAMPLES];

	for (size_t i = 0; i < count; i++) {
		struct row_stack head;

		row_stack_set_head(&head, &samples[i]);
		hashes[i] = row_stack_hash(&head, samples[i].stack);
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
			/* Passing a copy lets `head` stay in registers. */
			struct row_stack copy = head;

			TRY(row_store_stack(store, &copy, samples[i].stack, &stacks[i]));
		}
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

static struct error *keep_sample(struct worker_counts *counts, const struct resolved_sample *sample,
				 uint64_t key)
{
	return vec_push(&counts->lone_samples,
			(struct lone_sample){ sample->sequence, key, sample->record->time,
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

	TRY(find_stacks(collector->store, samples, count, stacks));
	for (size_t i = 0; i < count; i++) {
		bool is_admitted = true;

		if (unlikely(collector->has_conditions))
			TRY(sample_reader_admits(collector->reader, worker, &samples[i],
						 &is_admitted));
		if (!is_admitted)
			continue;
		TRY(find_row_context(collector, worker, &samples[i], samples[i].leaf, &context));

		uint64_t key = row_key(context->id, stacks[i]);

		if (unlikely(collector->options.keeps_times))
			TRY(keep_sample(counts, &samples[i], key));
		else
			TRY(tally_add(&counts->rows, key, samples[i].period, samples[i].sequence));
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
	struct tally *rows = &counts_of(collector, worker)->rows;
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
		vec_free(&counts->lone_samples);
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

struct row_numbering {
	struct collector *collector;
	const struct tally *rows;
};

static struct error *number_subjects(void *context, size_t worker)
{
	const struct row_numbering *numbering = context;

	vec_for_each(cell, &numbering->collector->by_worker.items[worker].activity.cells)
		cell->subject = tally_position_of(numbering->rows, cell->subject);
	return NULL;
}

static struct error *take_activity(struct collector *collector, struct tally *rows,
				   struct profile *profile)
{
	profile->activity = TRY_ALLOC(arena_new(&profile->store.arena, struct activity));
	tally_index_again(rows);
	TRY(pool_for(session_catalog(collector->session)->pool, collector->by_worker.count,
		     number_subjects, &(struct row_numbering){ collector, rows }));
	vec_for_each(counts, &collector->by_worker)
		TRY(activity_absorb(profile->activity, &counts->activity));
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

static struct profile_row row_of(const struct row_store *store, uint64_t key, struct weight weight)
{
	return (struct profile_row){ weight, store->contexts.items[key >> 32],
				     store->stacks.items[(uint32_t)key] };
}

static struct error *take_lone_samples(struct collector *collector, struct profile *profile)
{
	AUTO(vec_free) VEC(struct lone_sample) all = { 0 };

	vec_for_each(counts, &collector->by_worker) {
		TRY(vec_reserve(&all, counts->lone_samples.count));
		vec_for_each(sample, &counts->lone_samples)
			all.items[all.count++] = *sample;
		vec_free(&counts->lone_samples);
	}
	TRY(sort_by_key(all.items, all.count, sizeof(*all.items)));
	TRY(vec_reserve(&profile->rows, all.count));
	TRY(vec_reserve(&profile->times, all.count));
	vec_for_each(sample, &all) {
		profile->rows.items[profile->rows.count++] = row_of(
			collector->store, sample->row_key, (struct weight){ 1, sample->period });
		profile->times.items[profile->times.count++] = sample->time;
	}
	return NULL;
}

struct error *collector_take_rows(struct collector *collector, struct profile *profile)
{
	AUTO(tally_free) struct tally all = { 0 };

	assert(!collector->is_running);
	if (collector->options.keeps_times)
		return take_lone_samples(collector, profile);
	vec_for_each(counts, &collector->by_worker)
		TRY(tally_absorb(&all, &counts->rows));
	TRY(tally_sort(&all));
	TRY(vec_reserve(&profile->rows, all.entries.count));
	vec_for_each(entry, &all.entries)
		profile->rows.items[profile->rows.count++] =
			row_of(collector->store, entry->key, entry->weight);
	if (collector->options.keeps_activity)
		TRY(take_activity(collector, &all, profile));
	if (collector->options.periods)
		TRY(take_periods(collector, profile));
	return take_measures(collector, profile);
}
