#include "resolve/batch.h"

/* Small enough for a batch's text to stay in the CPU's cache, and large enough to be worth a task.
 */
#define FULL_COST (96 * KIB)
/* Most of a large record is a copy of the stack, of which unwinding reads little. */
#define MAX_RECORD_COST KIB

static struct error *copy_record(struct arena *arena, const uint8_t **data)
{
	struct perf_event_header header;

	memcpy(&header, *data, sizeof(header));
	*data = TRY_ALLOC(arena_copy(arena, *data, header.size));
	return NULL;
}

struct error *batch_add(struct batch *batch, struct batch_item item)
{
	if (!item.record.is_stable) {
		TRY(copy_record(&batch->copies, &item.record.data));
		if (item.record.deferred)
			TRY(copy_record(&batch->copies, &item.record.deferred));
	}
	TRY(vec_push(&batch->items, item));
	scene_retain(item.scene);
	batch->cost += MIN(item.record.size, MAX_RECORD_COST);
	return NULL;
}

bool batch_is_full(const struct batch *batch)
{
	return batch->cost >= FULL_COST;
}

static struct error *consume_sample(const struct batch_context *context,
				    const struct worker *worker, const struct batch_item *item,
				    uint64_t sequence)
{
	struct worker_state *state = &context->workers[worker->number];
	const struct filter *filter = context->filter;
	enum cpu_mode mode = cpu_mode_of(item->record.misc);
	struct sample sample;

	if (unlikely(!sample_decode(&item->record, &sample))) {
		state->totals.malformed_samples++;
		return NULL;
	}

	struct resolved_sample resolved = {
		.record = &item->record,
		.sample = &sample,
		.event = item->counted_event ? item->counted_event : item->record.event,
		.period = item->counted_event ? item->increase : sample.period,
		.sequence = sequence,
		.scene = item->scene,
		.thread = mode_is_guest(mode) ? item->scene->guest_thread : item->scene->thread,
		.mode = mode,
	};

	if (filter && !filter_accepts_origin(filter, resolved.thread, sample.cpu, sample.time))
		return NULL;
	TRY(resolve_leaf(state->resolver, &resolved));
	if (filter && !filter_accepts_code(filter, mode, resolved.leaf))
		return NULL;
	TRY(resolve_rest(state->resolver, &resolved));

	state->totals.samples++;
	state->totals.unresolved += !resolved.leaf->function->is_named &&
				    (item->record.event->attr.sample_type & PERF_SAMPLE_IP);
	state->totals.stack_ends[resolved.stack_end]++;
	return context->consumer->sample(context->consumer, worker, &resolved);
}

void batch_run(struct task *task, unsigned number)
{
	struct batch *batch = container_of(task, struct batch, task);
	struct consumer *consumer = batch->context->consumer;
	struct worker worker = { number, &batch->output };

	for (size_t i = 0; i < batch->items.count && !batch->error; i++) {
		const struct batch_item *item = &batch->items.items[i];

		if (item->record.type == RECORD_SAMPLE)
			batch->error = consume_sample(batch->context, &worker, item,
						      batch->first_sequence + i);
		else
			batch->error =
				consumer->record(consumer, &worker, &item->record, item->scene);
	}
}

void batch_clear(struct batch *batch)
{
	vec_for_each(item, &batch->items)
		scene_release(item->scene);
	batch->items.count = batch->cost = batch->output.size = 0;
	arena_free(&batch->copies);
	error_free(TAKE(batch->error));
}

void batch_free(struct batch *batch)
{
	batch_clear(batch);
	vec_free(&batch->items);
	text_free(&batch->output);
}
