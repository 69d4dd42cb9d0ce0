#include "session/workers.h"

#include "resolve/resolver.h"

enum {
	FETCH_DISTANCE = 12
};

/* What one worker keeps from batch to batch. */
struct worker_state {
	struct resolver resolver;
	struct session_totals totals;

	/* The window. Only what varies is written for each sample. */
	struct resolved_sample resolved[WINDOW_SAMPLES];
	struct decoded {
		struct record record;
		struct sample sample;
	} decoded[WINDOW_SAMPLES];
};

static struct error *init_member(struct worker_state *member, struct frame_store *store,
				 enum arch arch)
{
	for (size_t i = 0; i < WINDOW_SAMPLES; i++) {
		member->decoded[i].record.type = RECORD_SAMPLE;
		member->resolved[i].record = &member->decoded[i].record;
		member->resolved[i].sample = &member->decoded[i].sample;
	}
	return resolver_init(&member->resolver, store, arch);
}

struct error *workers_init(struct workers *workers, unsigned size, struct frame_store *store,
			   enum arch arch)
{
	TRY(vec_resize(&workers->members, size));
	vec_for_each(member, &workers->members) {
		*member = TRY_ALLOC(calloc(1, sizeof(**member)));
		TRY(init_member(*member, store, arch));
	}
	return NULL;
}

void workers_free(struct workers *workers)
{
	vec_for_each(member, &workers->members) {
		if (*member)
			resolver_free(&(*member)->resolver);
		free(*member);
	}
	vec_free(&workers->members);
}

/* Returns false if the sample is malformed. */
static ALWAYS_INLINE bool unpack(const struct batch *batch, const struct packed_item *item,
				 struct decoded *decoded, struct resolved_sample *resolved)
{
	struct record *record = &decoded->record;
	const struct batch_item *whole = unlikely(!item->event) ? item->whole : NULL;
	const struct event *event = whole ? whole->record.event : item->event;

	if (unlikely(record->event != event))
		sample_prepare(&decoded->sample, event);
	record->event = event;
	record->data = whole ? whole->record.data : item->data;
	record->deferred = whole ? whole->record.deferred : NULL;
	record->misc = item->misc;
	record->size = item->size;
	if (unlikely(!sample_decode_prepared(record, &decoded->sample)))
		return false;
	record->time = valid_time(decoded->sample.time);

	bool is_derived = whole && whole->derived_event;

	resolved->event = is_derived ? whole->derived_event : event;
	resolved->period = is_derived ? whole->derived_period : decoded->sample.period;
	resolved->sequence = batch->first_sequence + item->sequence;
	resolved->context = item->context;
	resolved->mode = cpu_mode_of(item->misc);
	resolved->thread = unlikely(mode_is_guest(resolved->mode)) ? item->context->guest_thread
								   : item->context->thread;
	return true;
}

static struct error *apply_filter(const struct filter *filter, struct resolver *resolver,
				  struct resolved_sample *resolved, bool *passes)
{
	const struct sample *sample = resolved->sample;

	*passes = filter_accepts_thread(filter, resolved->thread, sample->cpu, sample->time);
	if (!*passes)
		return NULL;
	TRY(resolver_find_leaf(resolver, resolved));
	*passes = filter_accepts_code(filter, resolved->mode, resolved->leaf);
	return NULL;
}

/* Another core read these last. */
static ALWAYS_INLINE void fetch_ahead(const struct packed_item *item, const struct packed_item *end)
{
	if (unlikely(end - item <= 2 * FETCH_DISTANCE))
		return;
	prefetch(item + 2 * FETCH_DISTANCE);
	prefetch(item[FETCH_DISTANCE].data);
	prefetch(item[FETCH_DISTANCE].data + CACHE_LINE);
}

/* A worker's way through a batch. */
struct pass {
	struct worker_state *member;
	const struct batch *batch;
	const struct packed_item *next, *end;
	size_t window_size;
};

static struct pass pass_over(const struct batch *batch, unsigned worker)
{
	return (struct pass){ batch->workers->members.items[worker], batch, batch->items,
			      batch->items + batch->count };
}

/*
 * Takes samples up to the next record of another type, but not those malformed or filtered out.
 * Working ahead, it takes only those of user code, and counts nothing.
 */
static ALWAYS_INLINE struct error *resolve_window(struct pass *pass, bool is_ahead)
{
	const struct filter *filter = pass->batch->workers->filter;
	struct worker_state *member = pass->member;
	struct resolver *resolver = &member->resolver;
	const struct packed_item *item = pass->next, *end = pass->end;
	size_t count = 0;

	resolver_begin_window(resolver);
	for (; item < end && packed_item_is_sample(item) && count < WINDOW_SAMPLES &&
	       !resolver_window_is_full(resolver);
	     item++) {
		struct resolved_sample *resolved = &member->resolved[count];
		bool passes = !is_ahead || cpu_mode_of(item->misc) == MODE_USER;

		fetch_ahead(item, end);
		if (passes &&
		    unlikely(!unpack(pass->batch, item, &member->decoded[count], resolved))) {
			member->totals.malformed_samples += !is_ahead;
			continue;
		}
		if (passes && unlikely(filter))
			TRY(apply_filter(filter, resolver, resolved, &passes));
		if (passes)
			TRY(resolver_ask(resolver, resolved));
		count += passes;
	}
	pass->next = item;
	pass->window_size = count;
	return resolver_answer(resolver, member->resolved, count);
}

static void add_to_totals(struct session_totals *totals, const struct resolved_sample *resolved)
{
	bool has_ip = resolved->record->event->attr.sample_type & PERF_SAMPLE_IP;

	totals->samples++;
	totals->unresolved += has_ip & !resolved->leaf->is_named;
	totals->stack_ends[resolved->stack_end]++;
}

static struct error *consume_window(const struct pass *pass, const struct worker *worker)
{
	struct consumer *consumer = pass->batch->workers->consumer;
	const struct resolved_sample *window = pass->member->resolved;

	if (consumer->samples)
		TRY(consumer->samples(consumer, worker, window, pass->window_size));
	for (const struct resolved_sample *each = window; each < window + pass->window_size;
	     each++) {
		add_to_totals(&pass->member->totals, each);
		if (consumer->sample)
			TRY(consumer->sample(consumer, worker, each));
	}
	return NULL;
}

static struct error *consume(const struct batch *batch, const struct worker *worker)
{
	struct consumer *consumer = batch->workers->consumer;

	for (struct pass pass = pass_over(batch, worker->number); pass.next < pass.end;) {
		if (packed_item_is_sample(pass.next)) {
			TRY(resolve_window(&pass, false));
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
	/* A copy, so that appending writes to no cache line that the sequential stage uses. */
	struct text output = batch->output;

	assert(batch->is_launched);
	batch->error = consume(batch, &(struct worker){ worker, &output });
	batch->output = output;
}

struct error *workers_make_user_frames(const struct batch *batch, unsigned worker)
{
	for (struct pass pass = pass_over(batch, worker); pass.next < pass.end;) {
		if (packed_item_is_sample(pass.next))
			TRY(resolve_window(&pass, true));
		else
			pass.next++;
	}
	return NULL;
}

struct session_totals workers_totals(const struct workers *workers)
{
	struct session_totals sum = { 0 };

	vec_for_each(member, &workers->members) {
		const struct session_totals *own = &(*member)->totals;

		sum.samples += own->samples;
		sum.unresolved += own->unresolved;
		sum.malformed_samples += own->malformed_samples;
		for (size_t end = 0; end < STACK_END_COUNT; end++)
			sum.stack_ends[end] += own->stack_ends[end];
	}
	return sum;
}
