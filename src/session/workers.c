#include "session/workers.h"

#include "resolve/resolver.h"
#include "session/field_filter.h"

enum {
	ITEM_FETCH_DISTANCE = 12
};

/* What one worker keeps from batch to batch. */
struct worker_state {
	struct resolver resolver;
	struct session_totals totals;
	VEC(uint64_t) chains_broken; /* by the index of the object at fault */

	/* The current window of samples. Only what varies is written for each sample. */
	struct resolved_sample resolved[WINDOW_SAMPLES];
	struct decoded_sample {
		struct record record;
		struct sample sample;
	} decoded[WINDOW_SAMPLES];
	struct resolved_sample passed[WINDOW_SAMPLES]; /* those that a stack filter lets through */

	/* For the samples that ended spans. It is made when first needed. */
	struct worker_state *of_ends;
};

static void free_state(struct worker_state *state)
{
	if (!state)
		return;
	free_state(state->of_ends);
	resolver_free(&state->resolver);
	vec_free(&state->chains_broken);
	free(state);
}

/* Most workers never get a batch of a small recording, so a state is made when first needed. */
static struct error *find_state(const struct workers *workers, struct worker_state **slot,
				struct worker_state **found)
{
	if (likely(*found = *slot))
		return NULL;

	struct worker_state *state = TRY_ALLOC(calloc(1, sizeof(*state)));
	struct error *error = resolver_init(&state->resolver, workers->frames, workers->arch);

	if (error) {
		free_state(state);
		return error;
	}
	for (size_t i = 0; i < WINDOW_SAMPLES; i++) {
		state->decoded[i].record.type = RECORD_SAMPLE;
		state->resolved[i].record = &state->decoded[i].record;
		state->resolved[i].sample = &state->decoded[i].sample;
	}
	*found = *slot = state;
	return NULL;
}

struct error *workers_init(struct workers *workers, unsigned count, struct frame_store *frames,
			   enum arch arch)
{
	workers->frames = frames;
	workers->arch = arch;
	return vec_resize(&workers->states, count);
}

void workers_free(struct workers *workers)
{
	vec_for_each(state, &workers->states)
		free_state(*state);
	vec_free(&workers->states);
}

/* A span says for itself whose it is, and where and when it began. */
static void unpack_span(const struct span *span, const struct thread_name *thread,
			struct decoded_sample *decoded)
{
	decoded->record.time = span->begin;
	decoded->sample.cpu = span->cpu;
	decoded->sample.pid = thread->pid;
	decoded->sample.tid = thread->tid;
}

/* Returns false if the sample is malformed. */
static ALWAYS_INLINE bool unpack(uint64_t first_sequence, const struct packed_item *item,
				 struct decoded_sample *decoded, struct resolved_sample *resolved)
{
	struct record *record = &decoded->record;
	const struct whole_item *whole = unlikely(!item->event) ? item->whole : NULL;
	const struct event *event = whole ? whole->record.event : item->event;

	if (unlikely(record->event != event))
		sample_prepare(&decoded->sample, event);
	record->event = event;
	record->data = whole ? whole->record.data : item->data;
	record->deferred = whole ? whole->record.deferred : NULL;
	record->misc = item->misc;
	record->size = item->size;
	if (unlikely(record->data && !sample_decode_prepared(record, &decoded->sample)))
		return false;
	record->time = valid_time(decoded->sample.time);
	resolved->span = whole && whole->span.kind ? &whole->span : NULL;
	if (resolved->span)
		unpack_span(resolved->span, item->context->thread, decoded);

	bool is_derived = whole && whole->derived_event;

	resolved->event = is_derived ? whole->derived_event : event;
	resolved->period = is_derived ? whole->derived_period : decoded->sample.period;
	resolved->sequence = first_sequence + item->sequence;
	resolved->context = item->context;
	resolved->mode = cpu_mode_of(item->misc);
	resolved->thread = unlikely(mode_is_guest(resolved->mode)) ? item->context->guest_thread
								   : item->context->thread;
	return true;
}

static struct error *apply_filter(const struct filter *filter, struct worker_state *state,
				  struct record *record, struct resolved_sample *resolved,
				  bool *passes)
{
	struct resolver *resolver = &state->resolver;
	bool is_timely =
		filter_accepts_time(filter, resolved->span, &record->time, &resolved->period);

	state->totals.has_timely |= is_timely;
	state->totals.has_untimely |= !is_timely;
	*passes =
		is_timely && filter_accepts_thread(filter, resolved->thread, resolved->sample->cpu);
	if (*passes && filter_fields(filter))
		TRY(field_filter_test(filter_fields(filter), resolved, resolver->store, passes));
	/* A stack filter may change the leaf, which drop_left_out() then tests. */
	if (!*passes || resolver->filter)
		return NULL;
	TRY(resolver_find_leaf(resolver, resolved));
	*passes = filter_accepts_code(filter, resolved->mode, resolved->leaf);
	return NULL;
}

/* Prefetches later items and their records, which are in the cache of the sequencer's core. */
static ALWAYS_INLINE void fetch_ahead(const struct packed_item *item, const struct packed_item *end)
{
	if (unlikely(end - item <= 2 * ITEM_FETCH_DISTANCE))
		return;
	prefetch(item + 2 * ITEM_FETCH_DISTANCE);
	prefetch(item[ITEM_FETCH_DISTANCE].data);
	prefetch(item[ITEM_FETCH_DISTANCE].data + CACHE_LINE);
}

/* Consecutive samples of a batch that were resolved together. */
struct sample_window {
	const struct resolved_sample *samples;
	size_t count, malformed_count;
	const struct packed_item *end;	  /* the first item after the window */
	const struct sample_window *next; /* in a batch's `windows` */
};

/* One worker's progress through a batch. */
struct batch_pass {
	struct worker_state *state;
	const struct batch *batch;
	const struct packed_item *next, *end;
	struct sample_window window; /* the latest */
};

static ALWAYS_INLINE struct error *begin_pass(const struct batch *batch, unsigned worker,
					      struct batch_pass *pass)
{
	struct worker_state *state;

	TRY(find_state(batch->workers, &batch->workers->states.items[worker], &state));
	*pass = (struct batch_pass){ state, batch, batch->items, batch->items + batch->count };
	return NULL;
}

static struct error *add_to_totals(struct worker_state *state,
				   const struct resolved_sample *resolved)
{
	struct session_totals *totals = &state->totals;
	bool has_ip = resolved->record->event->attr.sample_type & PERF_SAMPLE_IP;

	if (resolved->ip == &state->resolver.absent)
		return NULL;
	totals->samples++;
	totals->unresolved += has_ip & !resolved->leaf->is_named;
	totals->stack_ends[resolved->stack_end]++;
	if (resolved->stack_end != STACK_NO_FRAME_POINTER || !resolved->culprit)
		return NULL;
	if (unlikely(resolved->culprit->index >= state->chains_broken.count))
		TRY(vec_resize(&state->chains_broken, resolved->culprit->index + 1));
	state->chains_broken.items[resolved->culprit->index]++;
	return NULL;
}

static void note_stackless(struct session_totals *totals, const struct event *event)
{
	if (event && (!totals->stackless || event->index < totals->stackless->index))
		totals->stackless = event;
}

/* A broken stack may be why a sample is left out, so it still counts towards the warnings. */
static struct error *drop_left_out(struct batch_pass *pass, const struct filter *filter)
{
	struct worker_state *state = pass->state;
	struct resolved_sample *next = state->passed;

	for (const struct resolved_sample *each = state->resolved;
	     each < state->resolved + pass->window.count; each++) {
		if (!filter_accepts_code(filter, each->mode, each->leaf))
			continue;
		if (!each->leaf->function->is_absent && !event_has_stacks(each->record->event))
			note_stackless(&state->totals, each->record->event);
		if (each->is_left_out && !state->resolver.options.keeps_left_out)
			TRY(add_to_totals(state, each));
		else
			*next++ = *each;
	}
	pass->window.samples = state->passed;
	pass->window.count = (size_t)(next - state->passed);
	return NULL;
}

/*
 * Resolves the next samples, up to a record of another type, and leaves out those that are
 * malformed or filtered out. With `user_only` it also leaves out all that are not of user code.
 */
static ALWAYS_INLINE struct error *resolve_window(struct batch_pass *pass, bool user_only)
{
	const struct filter *filter = pass->batch->workers->filter;
	struct worker_state *state = pass->state;
	struct resolver *resolver = &state->resolver;
	const struct packed_item *item = pass->next, *end = pass->end;
	size_t count = 0, malformed_count = 0;

	resolver_begin_window(resolver);
	for (; item < end && packed_item_is_sample(item) && count < WINDOW_SAMPLES &&
	       !resolver_window_is_full(resolver);
	     item++) {
		struct resolved_sample *resolved = &state->resolved[count];
		bool passes = !user_only || cpu_mode_of(item->misc) == MODE_USER;

		fetch_ahead(item, end);
		if (passes && unlikely(!unpack(pass->batch->first_sequence, item,
					       &state->decoded[count], resolved))) {
			malformed_count++;
			continue;
		}
		if (passes && unlikely(filter))
			TRY(apply_filter(filter, state, &state->decoded[count].record, resolved,
					 &passes));
		if (passes)
			TRY(resolver_ask(resolver, resolved));
		count += passes;
	}
	pass->next = item;
	pass->window = (struct sample_window){ state->resolved, count, malformed_count, item };
	TRY(resolver_answer(resolver, state->resolved, count));
	return unlikely(resolver->filter) ? drop_left_out(pass, filter) : NULL;
}

static struct error *consume_window(const struct batch_pass *pass, const struct worker *worker)
{
	struct consumer *consumer = pass->batch->workers->consumer;
	const struct resolved_sample *window = pass->window.samples;

	pass->state->totals.malformed_samples += pass->window.malformed_count;
	if (consumer->samples)
		TRY(consumer->samples(consumer, worker, window, pass->window.count));
	for (const struct resolved_sample *each = window; each < window + pass->window.count;
	     each++) {
		TRY(add_to_totals(pass->state, each));
		if (consumer->sample)
			TRY(consumer->sample(consumer, worker, each));
	}
	return NULL;
}

/*
 * Takes the next of the windows that were resolved ahead, if there are any, or else resolves one.
 */
static ALWAYS_INLINE struct error *next_window(struct batch_pass *pass,
					       const struct sample_window **resolved)
{
	if (likely(!*resolved))
		return resolve_window(pass, false);
	pass->window = **resolved;
	pass->next = pass->window.end;
	*resolved = pass->window.next;
	return NULL;
}

static struct error *consume(const struct batch *batch, const struct worker *worker)
{
	struct consumer *consumer = batch->workers->consumer;
	const struct sample_window *resolved = batch->windows;
	struct batch_pass pass;

	TRY(begin_pass(batch, worker->number, &pass));
	while (pass.next < pass.end) {
		if (packed_item_is_sample(pass.next)) {
			TRY(next_window(&pass, &resolved));
			TRY(consume_window(&pass, worker));
		} else {
			TRY(consumer->record(consumer, worker, &pass.next->whole->record,
					     pass.next->context));
			pass.next++;
		}
	}
	return NULL;
}

void workers_run_batch(struct task *task, unsigned worker)
{
	struct batch *batch = container_of(task, struct batch, task);
	/* Append to a copy, so as to write to no cache line that the sequencer uses. */
	struct text output = batch->output;

	assert(batch->is_launched);
	batch->error = consume(batch, &(struct worker){ worker, &output });
	batch->output = output;
}

/* Returns false if the batch has no further sample. */
static bool skip_to_sample(struct batch_pass *pass)
{
	while (pass->next < pass->end && !packed_item_is_sample(pass->next))
		pass->next++;
	return pass->next < pass->end;
}

static struct error *keep_entries(struct arena *arena, const struct stack_entry **entries,
				  size_t count)
{
	if (count)
		*entries = TRY_ALLOC(arena_copy(arena, *entries, count * sizeof(**entries)));
	return NULL;
}

/* Copies all that the sample points at in its worker's window, which the next one overwrites. */
static struct error *keep_sample(struct arena *arena, struct resolved_sample *kept)
{
	kept->record = TRY_ALLOC(arena_copy(arena, kept->record, sizeof(*kept->record)));
	kept->sample = TRY_ALLOC(arena_copy(arena, kept->sample, sizeof(*kept->sample)));
	TRY(keep_entries(arena, &kept->ip, 1));
	TRY(keep_entries(arena, &kept->data, kept->data ? 1 : 0));
	TRY(keep_entries(arena, &kept->stack, kept->depth));
	return keep_entries(arena, &kept->branch_ends, 2 * kept->branch_count);
}

static struct error *resolve_and_keep(struct batch *batch, unsigned worker)
{
	const struct sample_window **link = &batch->windows;
	struct arena *arena = &batch->copies;
	struct batch_pass pass;

	TRY(begin_pass(batch, worker, &pass));
	while (skip_to_sample(&pass)) {
		TRY(resolve_window(&pass, false));

		struct sample_window *window =
			TRY_ALLOC(arena_copy(arena, &pass.window, sizeof(*window)));
		struct resolved_sample *samples = TRY_ALLOC(
			arena_copy(arena, window->samples, window->count * sizeof(*samples)));

		for (size_t i = 0; i < window->count; i++)
			TRY(keep_sample(arena, &samples[i]));
		window->samples = samples;
		*link = window;
		link = &window->next;
	}
	return NULL;
}

void workers_resolve_batch(struct task *task, unsigned worker)
{
	struct batch *batch = container_of(task, struct batch, task);

	assert(batch->is_launched);
	batch->error = resolve_and_keep(batch, worker);
}

struct error *workers_make_user_frames(const struct batch *batch, unsigned worker)
{
	struct batch_pass pass;

	TRY(begin_pass(batch, worker, &pass));
	while (skip_to_sample(&pass))
		TRY(resolve_window(&pass, true));
	return NULL;
}

struct error *workers_resolve_end(const struct workers *workers, unsigned worker,
				  const struct span *span, const struct resolved_sample **end)
{
	struct whole_item whole = { span->end };
	struct packed_item item = {
		.whole = &whole, span->end_context, 0, span->end.misc, span->end.size
	};
	struct worker_state *state;

	*end = NULL;
	TRY(find_state(workers, &workers->states.items[worker]->of_ends, &state));
	if (!span->end_context || !unpack(0, &item, state->decoded, state->resolved))
		return NULL;
	state->resolver.filter = NULL; /* it chooses spans by their own stacks */
	resolver_begin_window(&state->resolver);
	TRY(resolver_ask(&state->resolver, state->resolved));
	*end = state->resolved;
	return resolver_answer(&state->resolver, state->resolved, 1);
}

struct session_totals workers_totals(const struct workers *workers)
{
	struct session_totals sum = { 0 };

	vec_for_each(state, &workers->states) {
		if (!*state)
			continue;

		const struct session_totals *own = &(*state)->totals;

		sum.matches |= (*state)->resolver.matches;
		note_stackless(&sum, own->stackless);
		sum.has_timely |= own->has_timely;
		sum.has_untimely |= own->has_untimely;
		sum.samples += own->samples;
		sum.unresolved += own->unresolved;
		sum.malformed_samples += own->malformed_samples;
		for (size_t end = 0; end < STACK_END_COUNT; end++)
			sum.stack_ends[end] += own->stack_ends[end];
	}
	return sum;
}

uint64_t workers_chains_broken_by(const struct workers *workers, const struct object *culprit)
{
	uint64_t sum = 0;

	vec_for_each(state, &workers->states)
		if (*state && culprit->index < (*state)->chains_broken.count)
			sum += (*state)->chains_broken.items[culprit->index];
	return sum;
}
