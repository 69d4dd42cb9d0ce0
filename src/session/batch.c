#include "session/batch.h"

struct batch *batch_create(void)
{
	struct batch *batch = malloc(sizeof(*batch) + BATCH_ITEMS * sizeof(*batch->items));

	if (batch)
		*batch = (struct batch){ 0 };
	return batch;
}

void batch_clear(struct batch *batch)
{
	assert(!batch->is_launched);
	vec_for_each(context, &batch->contexts)
		thread_context_release(*context);
	batch->contexts.count = 0;
	batch->count = batch->cost = batch->record_bytes = batch->output.size = 0;
	batch->windows = NULL;
	arena_free(&batch->copies);
	error_free(TAKE(batch->error));
}

void batch_destroy(struct batch *batch)
{
	batch_clear(batch);
	vec_free(&batch->contexts);
	text_free(&batch->output);
	free(batch->wholes);
	free(batch);
}

static struct error *copy_record(struct arena *arena, const uint8_t **data)
{
	*data = TRY_ALLOC(arena_copy(arena, *data, record_at(*data).size));
	return NULL;
}

static struct error *keep_record(struct batch *batch, struct record *record)
{
	if (!record->is_stable)
		TRY(copy_record(&batch->copies, &record->data));
	if (!record->is_stable && record->deferred)
		TRY(copy_record(&batch->copies, &record->deferred));
	/* Any number of small samples may share one long chain. */
	if (record->deferred)
		batch->cost += record_at(record->deferred).size;
	return NULL;
}

static struct error *keep_span(struct batch *batch, struct span *kept, const struct span *span)
{
	*kept = *span;
	if (!span->end_context)
		return NULL;
	if (span->end_context->last_batch != batch->number)
		TRY(batch_retain(batch, span->end_context));
	batch->record_bytes += span->end.size;
	return keep_record(batch, &kept->end);
}

struct error *batch_add(struct batch *batch, const struct batch_item *item, uint64_t sequence)
{
	struct packed_item *packed;

	if (unlikely(!batch->wholes))
		batch->wholes = TRY_ALLOC(malloc(BATCH_ITEMS * sizeof(*batch->wholes)));

	struct whole_item *whole = &batch->wholes[batch->count];

	if (item->record) {
		record_copy(&whole->record, item->record);
		TRY(keep_record(batch, &whole->record));
	} else {
		whole->record =
			(struct record){ .event = item->derived_event, .type = RECORD_SAMPLE };
	}
	whole->derived_event = item->derived_event;
	whole->derived_period = item->derived_period;
	whole->span.kind = SPAN_NONE;
	TRY(batch_append(batch, &whole->record, item->context, sequence, &packed));
	packed->event = NULL;
	packed->whole = whole;
	return item->span ? keep_span(batch, &whole->span, item->span) : NULL;
}
