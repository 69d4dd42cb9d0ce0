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

struct sorted_run {
	struct record head; /* the first that has not been taken */
	uint64_t sequence;
	struct sample_pattern pattern; /* of the head */
	const uint8_t *end;
	uint64_t last_time;
	struct record_block *block;
	bool was_compressed;
};

/* A zeroed one is empty. */
struct time_order {
	VEC(struct sorted_run *) heap;
	struct sorted_run growing; /* not in the heap yet; it has no block if there is none */
	uint64_t sequence;
	uint64_t newest, newest_of_last_round;
	uint64_t released_until;
	uint64_t forced_until;	    /* what was released for want of memory */
	uint64_t misplaced_records; /* came with a time before that */
	struct sorted_run *spent;   /* holds the record that was taken last */
};

/*
 * Adds the record that `stream` has just cut, which must have a time. If it is a sample, those like
 * it that follow are taken from the stream too.
 */
MUST_CHECK struct error *time_order_add(struct time_order *order, struct record_stream *stream,
					const struct raw_record *raw, const struct record *record);

MUST_CHECK struct error *time_order_end_round(struct time_order *order);
MUST_CHECK struct error *time_order_release_all(struct time_order *order);
/* For want of memory: releases the older half of the runs, whatever may still come. */
MUST_CHECK struct error *time_order_release_half(struct time_order *order);

static inline bool time_order_has_released(const struct time_order *order)
{
	return order->heap.count && order->heap.items[0]->head.time <= order->released_until;
}

/* Takes released records, the oldest first, and returns how many. */
size_t time_order_take(struct time_order *order, const struct recording_info *info,
		       struct record *records, size_t most);
/* Until this is called, the records that were taken are valid, and perhaps no more can be taken. */
void time_order_forget_taken(struct time_order *order);

void time_order_free(struct time_order *order);
