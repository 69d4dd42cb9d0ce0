/*
 * A cache of the contexts of recently sampled threads, so that most samples need no call on the
 * machine. Like the machine, it is for one thread at a time.
 */
#pragma once

#include "machine/thread_context.h"
#include "recording/sample_id.h"

enum {
	RECENT_CONTEXTS = 2048
};

struct recent_context {
	uint64_t ids, epoch_and_mode;
	struct thread_context *context;
};

struct recent_contexts {
	uint64_t epoch; /* rises whenever a thread's context may have changed; never 0 */
	struct recent_context slots[RECENT_CONTEXTS];
};

/* The key that a slot holds if it is for this sample. Its `context` is left NULL. */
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

/* Returns the context of the sample's thread, or NULL if it is not in the cache. */
static ALWAYS_INLINE struct thread_context *recent_context_of(const struct recent_contexts *recent,
							      const struct record *sample)
{
	struct recent_context key = recent_context_key(recent, sample);
	const struct recent_context *slot = &recent->slots[recent_context_slot(key)];

	return slot->ids == key.ids && slot->epoch_and_mode == key.epoch_and_mode ? slot->context
										  : NULL;
}
