/*
 * A batch is a run of records that the sequencer gathers for one worker.
 *
 * It belongs to one side at a time. The sequencer fills it and launches it; its items are then
 * frozen, and only the worker writes its `copies` and its results. Once the worker is done, the
 * sequencer takes the results and clears the batch for another use.
 */
#pragma once

#include <assert.h>

#include "base/arena.h"
#include "base/pool.h"
#include "base/text.h"
#include "resolve/span.h"

/* What a batch is given. It copies all that the item points at, unless that is stable. */
struct batch_item {
	const struct record *record; /* NULL in a span without a stack */
	struct thread_context *context;
	/* Set for a sample that a tracker derived; they replace the record's event and period. */
	const struct event *derived_event;
	uint64_t derived_period;
	const struct span *span; /* or NULL */
};

struct whole_item {
	struct record record; /* `data` is NULL in a span without a stack */
	const struct event *derived_event;
	uint64_t derived_period;
	struct span span; /* of SPAN_NONE, and otherwise unset, if there is none */
};

/*
 * The form in which a batch stores an item. Items pass from core to core, so a plain sample, which
 * nearly all are, is kept small. Any other points at a `struct whole_item`.
 */
struct packed_item {
	const struct event *event; /* NULL unless it is a plain sample */
	union {
		const uint8_t *data;
		const struct whole_item *whole;
	};
	struct thread_context *context;
	uint32_t sequence; /* counted from the batch's `first_sequence` */
	uint16_t misc, size;
};

enum {
	BATCH_ITEMS = 1024
};

/* A full batch's text still fits the CPU's cache, yet the batch is worth a task. */
#define FULL_BATCH_COST (96 * KIB)
/* A record's cost is capped: most of a large one is a stack copy that unwinding barely reads. */
#define MAX_RECORD_COST KIB

struct batch {
	struct task task;
	const struct workers *workers;
	uint64_t number;  /* differs for each use of any batch; never 0 */
	bool is_launched; /* the pool has it, so its items are frozen and its results are unread */
	uint64_t first_sequence;
	size_t count;
	size_t cost, record_bytes;
	VEC(struct thread_context *) contexts; /* retained for the items */
	struct whole_item *wholes;	       /* room for BATCH_ITEMS, once one has been needed */
	struct arena copies;		       /* of records that their source drops */

	const struct sample_window *windows; /* in `copies`, if workers_resolve_batch() ran */
	struct text output;
	struct error *error;
	struct packed_item items[]; /* room for BATCH_ITEMS */
};

/* Returns NULL when memory runs out. */
struct batch *batch_create(void);
/* Empties the batch for another use, and releases its thread contexts. */
void batch_clear(struct batch *batch);
void batch_destroy(struct batch *batch);

MUST_CHECK struct error *batch_add(struct batch *batch, const struct batch_item *item,
				   uint64_t sequence);

/* Retains a context once for each batch, since every write evicts it from the workers' caches. */
MUST_CHECK static ALWAYS_INLINE struct error *batch_retain(struct batch *batch,
							   struct thread_context *context)
{
	assert(!batch->is_launched);
	TRY(vec_push(&batch->contexts, context));
	thread_context_retain(context)->last_batch = batch->number;
	return NULL;
}

/*
 * Begins an item, for batch_add() and batch_add_sample(). The caller fills in `event`, and `data`
 * or `whole`.
 */
MUST_CHECK static ALWAYS_INLINE struct error *
batch_append(struct batch *batch, const struct record *record, struct thread_context *context,
	     uint64_t sequence, struct packed_item **result)
{
	if (unlikely(context->last_batch != batch->number)) {
		TRY(batch_retain(batch, context));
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
		return batch_add(batch, &(struct batch_item){ record, context }, sequence);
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
