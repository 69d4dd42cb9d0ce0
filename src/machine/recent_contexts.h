/* The thread contexts of the threads that were sampled lately, so that most samples need no call.
 */
#pragma once

#include "machine/thread_context.h"
#include "recording/sample_id.h"

enum {
	RECENT_CONTEXTS = 256
};

struct recent_context {
	uint64_t ids, epoch_and_mode;
	struct thread_context *context;
};

struct recent_contexts {
	uint64_t epoch; /* rises with whatever may give a thread another thread context; never 0 */
	struct recent_context slots[RECENT_CONTEXTS];
};

/* What the sample's slot holds, but for the thread context, if it is the sample's. */
static ALWAYS_INLINE struct recent_context recent_context_key(const struct recent_contexts *recent,
							      const struct record *sample)
{
	uint8_t place = sample_id_layout_of(sample, sample->event)->thread;

	return (struct recent_context){ likely(place) ? load_u64(sample->data + place, 0)
						      : UINT64_MAX,
					recent->epoch << 3 | (sample->misc & 7) };
}

static ALWAYS_INLINE size_t recent_context_slot(struct recent_context key)
{
	return (hash_spread(key.ids) + key.epoch_and_mode % 8) % RECENT_CONTEXTS;
}

/* NULL unless it is a recent one. */
static ALWAYS_INLINE struct thread_context *recent_context_of(const struct recent_contexts *recent,
							      const struct record *sample)
{
	struct recent_context key = recent_context_key(recent, sample);
	const struct recent_context *slot = &recent->slots[recent_context_slot(key)];

	return slot->ids == key.ids && slot->epoch_and_mode == key.epoch_and_mode ? slot->context
										  : NULL;
}
