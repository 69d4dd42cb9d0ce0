#include "resolve/crew.h"

#include "resolve/resolver.h"

enum {
	WINDOW_SAMPLES = 32,
	FETCH_DISTANCE = 12,
};

/* What one worker keeps from batch to batch. */
struct crew_member {
	struct resolver resolver;
	struct session_totals totals;
	size_t window_size;
	struct pending_sample window[WINDOW_SAMPLES];
};

struct error *crew_init(struct crew *crew, unsigned size, struct frame_store *store, enum arch arch)
{
	TRY(vec_resize(&crew->members, size));
	vec_for_each(member, &crew->members) {
		*member = TRY_ALLOC(calloc(1, sizeof(**member)));
		TRY(resolver_init(&(*member)->resolver, store, arch));
	}
	return NULL;
}

void crew_free(struct crew *crew)
{
	vec_for_each(member, &crew->members) {
		if (*member)
			resolver_free(&(*member)->resolver);
		free(*member);
	}
	vec_free(&crew->members);
}

static void begin_window(struct crew_member *member)
{
	member->window_size = 0;
	resolver_begin_window(&member->resolver);
}

static bool window_has_room(const struct crew_member *member)
{
	return member->window_size < WINDOW_SAMPLES && !resolver_window_is_full(&member->resolver);
}

/* Returns false if the sample is malformed. */
static ALWAYS_INLINE bool unpack(const struct batch *batch, const struct packed_item *item,
				 struct pending_sample *pending)
{
	struct record *record = &pending->record;
	struct resolved_sample *resolved = &pending->resolved;
	enum cpu_mode mode = cpu_mode_of(item->misc);

	if (likely(item->event))
		*record = (struct record){ item->data, item->event, .type = RECORD_SAMPLE,
					   .misc = item->misc, .size = item->size };
	else
		*record = item->whole->record;
	if (unlikely(!sample_decode(record, &pending->sample)))
		return false;
	record->time = valid_time(pending->sample.time);
	*resolved = (struct resolved_sample){
		.record = record,
		.sample = &pending->sample,
		.event = record->event,
		.period = pending->sample.period,
		.sequence = batch->first_sequence + item->sequence,
		.scene = item->scene,
		.thread = mode_is_guest(mode) ? item->scene->guest_thread : item->scene->thread,
		.mode = mode,
	};
	if (unlikely(!item->event && item->whole->counted_event)) {
		resolved->event = item->whole->counted_event;
		resolved->period = item->whole->increase;
	}
	return true;
}

/* Adds the sample to the window, unless it is malformed or filtered out. */
static ALWAYS_INLINE struct error *admit(struct crew_member *member, const struct batch *batch,
					 const struct packed_item *item)
{
	const struct filter *filter = batch->crew->filter;
	struct pending_sample *pending = &member->window[member->window_size];
	struct resolved_sample *resolved = &pending->resolved;

	if (unlikely(!unpack(batch, item, pending))) {
		member->totals.malformed_samples++;
		return NULL;
	}
	if (filter) {
		if (!filter_accepts_origin(filter, resolved->thread, pending->sample.cpu,
					   pending->sample.time))
			return NULL;
		TRY(resolver_find_leaf(&member->resolver, resolved));
		if (!filter_accepts_code(filter, resolved->mode, resolved->leaf))
			return NULL;
	}
	member->window_size++;
	return resolver_ask(&member->resolver, pending);
}

static struct error *consume_window(struct crew_member *member, struct consumer *consumer,
				    const struct worker *worker)
{
	TRY(resolver_look_up(&member->resolver));
	for (size_t i = 0; i < member->window_size; i++) {
		const struct resolved_sample *resolved = &member->window[i].resolved;
		bool has_ip = member->window[i].record.event->attr.sample_type & PERF_SAMPLE_IP;

		TRY(resolver_answer(&member->resolver, &member->window[i]));
		member->totals.samples++;
		member->totals.unresolved += has_ip & !resolved->leaf->is_named;
		member->totals.stack_ends[resolved->stack_end]++;
		TRY(consumer->sample(consumer, worker, resolved));
	}
	return NULL;
}

/* Another core read these last. */
static ALWAYS_INLINE void fetch_ahead(const struct packed_item *item, const struct packed_item *end)
{
	if (end - item <= 2 * FETCH_DISTANCE)
		return;
	prefetch(item + 2 * FETCH_DISTANCE);
	prefetch(item[FETCH_DISTANCE].data);
	prefetch(item[FETCH_DISTANCE].data + CACHE_LINE);
}

static struct error *consume(const struct batch *batch, const struct worker *worker)
{
	struct crew_member *member = batch->crew->members.items[worker->number];
	struct consumer *consumer = batch->crew->consumer;

	for (const struct packed_item *item = batch->items, *end = item + batch->count;
	     item < end;) {
		if (!packed_item_is_sample(item)) {
			TRY(consumer->record(consumer, worker, &item->whole->record, item->scene));
			item++;
			continue;
		}
		begin_window(member);
		for (; item < end && packed_item_is_sample(item) && window_has_room(member);
		     item++) {
			fetch_ahead(item, end);
			TRY(admit(member, batch, item));
		}
		TRY(consume_window(member, consumer, worker));
	}
	return NULL;
}

void crew_run_batch(struct task *task, unsigned worker)
{
	struct batch *batch = container_of(task, struct batch, task);
	/* A copy, so that appending writes to no cache line that the sequential stage uses. */
	struct text output = batch->output;

	batch->error = consume(batch, &(struct worker){ worker, &output });
	batch->output = output;
}

struct error *crew_make_user_frames(const struct crew *crew, const struct batch *batch,
				    unsigned worker)
{
	struct crew_member *member = crew->members.items[worker];
	struct session_totals untouched = member->totals;

	for (const struct packed_item *item = batch->items, *end = item + batch->count;
	     item < end;) {
		begin_window(member);
		for (; item < end && window_has_room(member); item++)
			if (packed_item_is_sample(item) && cpu_mode_of(item->misc) == MODE_USER)
				TRY(admit(member, batch, item));
		TRY(resolver_look_up(&member->resolver));
	}
	member->totals = untouched;
	return NULL;
}

struct session_totals crew_totals(const struct crew *crew)
{
	struct session_totals sum = { 0 };

	vec_for_each(member, &crew->members) {
		const struct session_totals *own = &(*member)->totals;

		sum.samples += own->samples;
		sum.unresolved += own->unresolved;
		sum.malformed_samples += own->malformed_samples;
		for (size_t end = 0; end < STACK_END_COUNT; end++)
			sum.stack_ends[end] += own->stack_ends[end];
	}
	return sum;
}
