/*
 * Puts records in perf's order: by time, and equal times in the order they came.
 *
 * A recording is a series of dumps of ring buffers, each nearly sorted already. So records stay
 * where they are, only the runs of rising times are noted, and a heap merges those. A
 * FINISHED_ROUND record promises that nothing still to come is older than the newest record of the
 * round before, which releases the records up to that time.
 */
#pragma once

#include "recording/losses.h"
#include "recording/read/sample_pattern.h"
#include "recording/read/stream.h"

/* Adjacent records of one block whose times never decrease. */
struct sorted_run {
	struct record head; /* the first record that has not been taken */
	uint64_t sequence;
	struct sample_pattern pattern; /* of the head */
	const uint8_t *end;
	uint64_t last_time;
	struct record_block *block;
	bool was_compressed;
};

/* A zeroed struct is empty. */
struct time_order {
	VEC(struct sorted_run *) heap;
	/* The run being built, not yet in the heap; none if `block` is NULL. */
	struct sorted_run growing;
	uint64_t sequence;
	uint64_t newest, newest_of_last_round;
	uint64_t released_until;
	uint64_t forced_until;	    /* the latest time that was released early to save memory */
	uint64_t misplaced_records; /* records that came with a time before `forced_until` */
	struct sorted_run *spent;   /* a finished run that holds the last record taken */
	struct loss_log losses;
	struct met_ids met;
};

/*
 * Adds the record that `stream` has just yielded, which must have a time. After a sample, it also
 * consumes the samples with the same layout that follow in the stream.
 */
MUST_CHECK struct error *time_order_add(struct time_order *order, struct record_stream *stream,
					const struct raw_record *raw, const struct record *record);

MUST_CHECK struct error *time_order_end_round(struct time_order *order);
MUST_CHECK struct error *time_order_release_all(struct time_order *order);
/* Saves memory by releasing the older half of the runs, even if older records may follow. */
MUST_CHECK struct error *time_order_release_half(struct time_order *order);

static inline bool time_order_has_released(const struct time_order *order)
{
	return order->heap.count && order->heap.items[0]->head.time <= order->released_until;
}

/* Takes released records, the oldest first, and returns how many. */
size_t time_order_take(struct time_order *order, const struct recording_info *info,
		       struct record *records, size_t most);
/*
 * Invalidates the records that were taken. Call it before taking more, since time_order_take()
 * yields nothing while it holds a finished run.
 */
void time_order_forget_taken(struct time_order *order);

void time_order_free(struct time_order *order);
