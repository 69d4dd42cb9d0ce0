/*
 * The weight of each sampled instruction, for a profile whose frames are whole functions. It is far
 * smaller than a row for each thread, stack and instruction. One thread at a time.
 */
#pragma once

#include "profile/weight.h"
#include "resolve/resolved_sample.h"

struct hit {
	const struct function *function; /* NULL in an empty slot */
	uint32_t position;		 /* from the function's start */
	uint32_t event_index;
	struct weight weight;
};

enum {
	WAITING_HITS = 16
};

/* A zeroed one is empty. */
struct hits {
	struct hit *slots;
	size_t capacity, count;
	/* A ring of those whose slots are being fetched. */
	struct hit waiting[WAITING_HITS];
	size_t added;
	char padding[CACHE_LINE]; /* those of different threads lie side by side */
};

MUST_CHECK struct error *hits_add(struct hits *hits, const struct resolved_sample *sample);
/* Puts those that still wait in their slots. */
void hits_settle(struct hits *hits);
void hits_free(struct hits *hits);
