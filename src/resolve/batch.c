#include "resolve/batch.h"

/* Small enough for a batch's text to stay in the CPU's cache, large enough to be worth a task. */
#define FULL_COST (96 * KIB)
/* Most of a large record is a copy of the stack, of which unwinding reads little. */
#define MAX_RECORD_COST KIB

struct batch *batch_create(const struct batch_context *context)
{
	struct batch *batch = malloc(sizeof(*batch) + BATCH_ITEMS * sizeof(*batch->items));

	if (batch)
		*batch = (struct batch){ .task.run = batch_run, .context = context };
	return batch;
}

static struct error *copy_record(struct arena *arena, const uint8_t **data)
{
	*data = TRY_ALLOC(arena_copy(arena, *data, record_at(*data).size));
	return NULL;
}

struct error *batch_accept_draft(struct batch *batch)
{
	struct batch_item *item = &batch->items[batch->count];

	if (!item->record.is_stable) {
		TRY(copy_record(&batch->copies, &item->record.data));
		if (item->record.deferred)
			TRY(copy_record(&batch->copies, &item->record.deferred));
	}
	/* Once for each batch: every write to a scene takes it out of the workers' caches. */
	if (item->scene->last_batch != batch->number) {
		TRY(vec_push(&batch->scenes, item->scene));
		scene_retain(item->scene)->last_batch = batch->number;
	}
	batch->count++;
	batch->record_bytes += item->record.size;
	batch->cost += MIN(item->record.size, MAX_RECORD_COST);
	/* Any number of small samples may share one long chain. */
	if (unlikely(item->record.deferred))
		batch->cost += record_at(item->record.deferred).size;
	return NULL;
}

bool batch_is_full(const struct batch *batch)
{
	return batch->cost >= FULL_COST || batch->count == BATCH_ITEMS;
}

static void begin_window(struct worker_state *state)
{
	state->window_size = 0;
	resolver_begin_window(&state->resolver);
}

static bool window_has_room(const struct worker_state *state)
{
	return state->window_size < WINDOW_SAMPLES && !resolver_window_is_full(&state->resolver);
}

/* Adds the sample to the worker's window, unless it is malformed or filtered out. */
static struct error *admit(struct worker_state *state, const struct filter *filter,
			   const struct batch_item *item, uint64_t sequence)
{
	struct pending_sample *pending = &state->window[state->window_size];
	const struct sample *sample = &pending->sample;
	struct resolved_sample *resolved = &pending->resolved;
	enum cpu_mode mode = cpu_mode_of(item->record.misc);

	if (unlikely(!sample_decode(&item->record, &pending->sample))) {
		state->totals.malformed_samples++;
		return NULL;
	}
	*resolved = (struct resolved_sample){
		.record = &item->record,
		.sample = sample,
		.event = item->counted_event ?: item->record.event,
		.period = item->counted_event ? item->increase : sample->period,
		.sequence = sequence,
		.scene = item->scene,
		.thread = mode_is_guest(mode) ? item->scene->guest_thread : item->scene->thread,
		.mode = mode,
	};
	if (filter) {
		if (!filter_accepts_origin(filter, resolved->thread, sample->cpu, sample->time))
			return NULL;
		TRY(resolver_find_leaf(&state->resolver, resolved));
		if (!filter_accepts_code(filter, mode, resolved->leaf))
			return NULL;
	}
	state->window_size++;
	return resolver_ask(&state->resolver, pending);
}

static struct error *consume_window(struct worker_state *state, struct consumer *consumer,
				    const struct worker *worker)
{
	TRY(resolver_look_up(&state->resolver));
	for (size_t i = 0; i < state->window_size; i++) {
		const struct resolved_sample *resolved = &state->window[i].resolved;

		TRY(resolver_answer(&state->resolver, &state->window[i]));
		state->totals.samples++;
		state->totals.unresolved +=
			!resolved->leaf->is_named &&
			(resolved->record->event->attr.sample_type & PERF_SAMPLE_IP);
		state->totals.stack_ends[resolved->stack_end]++;
		TRY(consumer->sample(consumer, worker, resolved));
	}
	return NULL;
}

/* Another core read these last. */
static void fetch_ahead(const struct batch *batch, size_t index)
{
	enum {
		DISTANCE = 12
	};

	if (index + 2 * DISTANCE >= batch->count)
		return;

	const uint8_t *record = batch->items[index + DISTANCE].record.data;

	prefetch(&batch->items[index + 2 * DISTANCE]);
	prefetch(record);
	prefetch(record + CACHE_LINE);
}

static struct error *consume(const struct batch *batch, const struct worker *worker)
{
	const struct batch_context *context = batch->context;
	struct worker_state *state = &context->workers[worker->number];
	struct consumer *consumer = context->consumer;
	const struct batch_item *items = batch->items;

	for (size_t i = 0, count = batch->count; i < count;) {
		if (items[i].record.type != RECORD_SAMPLE) {
			TRY(consumer->record(consumer, worker, &items[i].record, items[i].scene));
			i++;
			continue;
		}
		begin_window(state);
		for (; i < count && items[i].record.type == RECORD_SAMPLE && window_has_room(state);
		     i++) {
			fetch_ahead(batch, i);
			TRY(admit(state, context->filter, &items[i], batch->first_sequence + i));
		}
		TRY(consume_window(state, consumer, worker));
	}
	return NULL;
}

struct error *batch_make_user_frames(const struct batch *batch, unsigned worker)
{
	struct worker_state *state = &batch->context->workers[worker];
	struct session_totals untouched = state->totals;

	for (size_t i = 0; i < batch->count;) {
		begin_window(state);
		for (; i < batch->count && window_has_room(state); i++) {
			const struct record *record = &batch->items[i].record;

			if (record->type == RECORD_SAMPLE && cpu_mode_of(record->misc) == MODE_USER)
				TRY(admit(state, batch->context->filter, &batch->items[i], 0));
		}
		TRY(resolver_look_up(&state->resolver));
	}
	state->totals = untouched;
	return NULL;
}

void batch_run(struct task *task, unsigned worker)
{
	struct batch *batch = container_of(task, struct batch, task);
	/* A copy, so that appending writes to no cache line that the sequential stage uses. */
	struct text output = batch->output;

	batch->error = consume(batch, &(struct worker){ worker, &output });
	batch->output = output;
}

void batch_clear(struct batch *batch)
{
	vec_for_each(scene, &batch->scenes)
		scene_release(*scene);
	batch->scenes.count = 0;
	batch->count = batch->cost = batch->record_bytes = batch->output.size = 0;
	arena_free(&batch->copies);
	error_free(TAKE(batch->error));
}

void batch_destroy(struct batch *batch)
{
	batch_clear(batch);
	vec_free(&batch->scenes);
	text_free(&batch->output);
	free(batch);
}
