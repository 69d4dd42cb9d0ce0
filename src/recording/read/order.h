/*
 * Puts records in perf's order: by time, and equal times in the order they came.
 *
 * A recording is a series of dumps of ring buffers, each nearly sorted already. So records stay
 * where they are, only the runs of rising times are noted, and a heap merges those. A
 * FINISHED_ROUND record promises that nothing still to come is older than the newest record of the
 * round before, which releases the records up to that time.
 */
#pragma once

#include "recording/read/stream.h"
#include "recording/sample_id.h"

struct run {
	struct record head; /* the first that has not been taken */
	uint64_t sequence;
	struct sample_pattern pattern; /* of the head */
	const uint8_t *end;
	uint64_t last_time;
	struct block *block;
	bool was_compressed;
};

/* A zeroed one is empty. */
struct order {
	VEC(struct run *) heap;
	struct run growing; /* not in the heap yet; it has no block if there is none */
	uint64_t sequence;
	uint64_t newest, newest_of_last_round;
	uint64_t released_until;
	uint64_t forced_until;	    /* what was released for want of memory */
	uint64_t misplaced_records; /* came with a time before that */
	struct run *spent;	    /* holds the record that was taken last */
};

/*
 * Adds the record that `stream` has just cut, which must have a time. If it is a sample, those like
 * it that follow are taken from the stream too.
 */
MUST_CHECK struct error *order_add(struct order *order, struct stream *stream,
				   const struct cut_record *cut, const struct record *record);

MUST_CHECK struct error *order_end_round(struct order *order);
MUST_CHECK struct error *order_release_all(struct order *order);
/* For want of memory: releases the older half of the runs, whatever may still come. */
MUST_CHECK struct error *order_release_half(struct order *order);

static inline bool order_has_released(const struct order *order)
{
	return order->heap.count && order->heap.items[0]->head.time <= order->released_until;
}

/* Takes released records, the oldest first, and returns how many. */
size_t order_take(struct order *order, const struct recording_info *info, struct record *records,
		  size_t most);
/* Until this is called, the records that were taken are valid, and perhaps no more can be taken. */
void order_forget_taken(struct order *order);

void order_free(struct order *order);
