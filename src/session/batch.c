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
	free(batch);
}

static struct error *copy_record(struct arena *arena, const uint8_t **data)
{
	*data = TRY_ALLOC(arena_copy(arena, *data, record_at(*data).size));
	return NULL;
}

struct error *batch_add(struct batch *batch, const struct batch_item *item, uint64_t sequence)
{
	struct batch_item *whole = TRY_ALLOC(arena_copy(&batch->copies, item, sizeof(*item)));
	struct record *record = &whole->record;
	struct packed_item *packed;

	if (!record->is_stable)
		TRY(copy_record(&batch->copies, &record->data));
	if (!record->is_stable && record->deferred)
		TRY(copy_record(&batch->copies, &record->deferred));
	/* Any number of small samples may share one long chain. */
	if (record->deferred)
		batch->cost += record_at(record->deferred).size;
	TRY(batch_append(batch, record, item->context, sequence, &packed));
	packed->event = NULL;
	packed->whole = whole;
	return NULL;
}
