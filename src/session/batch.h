/* A run of records that the sequential stage gathers for one worker. */
#pragma once

#include <assert.h>

#include "base/arena.h"
#include "base/pool.h"
#include "base/text.h"
#include "machine/thread_context.h"

struct batch_item {
	struct record record;
	struct thread_context *context;
	/* Set for a sample that a tracker derived; they replace the record's event and period. */
	const struct event *derived_event;
	uint64_t derived_period;
};

/* Items pass from core to core, so a plain sample, which nearly all are, is kept small. */
struct packed_item {
	const struct event *event; /* NULL unless it is a plain sample */
	union {
		const uint8_t *data;
		const struct batch_item *whole;
	};
	struct thread_context *context;
	uint32_t sequence; /* counted from the batch's first */
	uint16_t misc, size;
};

enum {
	BATCH_ITEMS = 1024
};

/* Small enough for a batch's text to stay in the CPU's cache, large enough to be worth a task. */
#define FULL_BATCH_COST (96 * KIB)
/* Most of a large record is a copy of the stack, of which unwinding reads little. */
#define MAX_RECORD_COST KIB

struct batch {
	struct task task;
	const struct workers *workers;
	uint64_t number;  /* of this use of it, from 1 */
	bool is_launched; /* the pool has it, so its items are frozen and its results are unread */
	uint64_t first_sequence;
	size_t count;
	size_t cost, record_bytes;
	VEC(struct thread_context *) contexts; /* retained for the items */
	struct arena copies; /* of whole items, and of records that their source drops */

	const struct sample_window *windows; /* in `copies`, if workers_resolve_batch() ran */
	struct text output;
	struct error *error;
	struct packed_item items[]; /* room for BATCH_ITEMS */
};

/* NULL when memory runs out. */
struct batch *batch_create(void);
/* Empties it for another use. */
void batch_clear(struct batch *batch);
void batch_destroy(struct batch *batch);

MUST_CHECK struct error *batch_add(struct batch *batch, const struct batch_item *item,
				   uint64_t sequence);

/* The common part of adding either kind. The caller fills in `event`, and `data` or `whole`. */
MUST_CHECK static ALWAYS_INLINE struct error *
batch_append(struct batch *batch, const struct record *record, struct thread_context *context,
	     uint64_t sequence, struct packed_item **result)
{
	/* Once for each batch: every write to a thread context takes it out of the workers' caches.
	 */
	if (unlikely(context->last_batch != batch->number)) {
		assert(!batch->is_launched);
		TRY(vec_push(&batch->contexts, context));
		thread_context_retain(context)->last_batch = batch->number;
		if (!batch->count)
			batch->first_sequence = sequence;
	}

	struct packed_item *item = *result = &batch->items[batch->count++];

	item->context = context;
	item->sequence = (uint32_t)(sequence - batch->first_sequence);
	item->misc = record->misc;
	item->size = record->size;
	batch->record_bytes += record->size;
	batch->cost += MIN(record->size, MAX_RECORD_COST);
	return NULL;
}

MUST_CHECK static ALWAYS_INLINE struct error *batch_add_sample(struct batch *batch,
							       const struct record *record,
							       struct thread_context *context,
							       uint64_t sequence)
{
	const uint8_t *data = record->data;
	struct packed_item *item;

	if (unlikely(record->deferred))
		return batch_add(batch, &(struct batch_item){ *record, context }, sequence);
	if (!record->is_stable)
		data = TRY_ALLOC(arena_copy(&batch->copies, data, record->size));
	TRY(batch_append(batch, record, context, sequence, &item));
	item->event = record->event;
	item->data = data;
	return NULL;
}

static inline bool batch_is_full(const struct batch *batch)
{
	return batch->cost >= FULL_BATCH_COST || batch->count == BATCH_ITEMS;
}

static inline bool packed_item_is_sample(const struct packed_item *item)
{
	return item->event || item->whole->record.type == RECORD_SAMPLE;
}
