/*
 * A backlog holds records that were drained from the ring buffers, and yields them in time order.
 *
 * One thread may add records while another reads the source. backlog_release() passes records from
 * the first to the second, and so must run while neither does.
 */
#pragma once

#include "base/clock.h"
#include "base/text.h"
#include "base/vec.h"
#include "recording/record.h"

/* Nanoseconds in which a record that already has its time may not yet be in its ring. */
#define SETTLING_TIME (5 * NS_PER_MS)

struct queued_record {
	uint64_t time;
	uint64_t offset, size; /* in the pile's `records` */
};

struct record_pile {
	struct text records;
	VEC(struct queued_record) queue;
};

/* A zeroed backlog may be freed. */
struct backlog {
	struct record_source source; /* it runs dry after the records that were released */
	struct record_pile added;
	struct record_pile sorted;
	size_t next, released; /* positions in the sorted queue */
};

void backlog_init(struct backlog *backlog, struct recording_info *info);
void backlog_free(struct backlog *backlog);

/* Copies a record, but not the unfilled part of a sample's stack copy. */
MUST_CHECK struct error *backlog_add(struct backlog *backlog, const struct record *record);

/* A full backlog still takes records, but should be given no more samples. */
static inline bool backlog_is_full(const struct backlog *backlog)
{
	return backlog->added.records.size >= 128 * MIB;
}

/* Whether enough has been added to be worth a release at once. */
static inline bool backlog_is_due(const struct backlog *backlog)
{
	return backlog->added.records.size >= 4 * MIB;
}

/* Lets the source yield the records up to the time `horizon`, and drops those that it has yielded.
 */
MUST_CHECK struct error *backlog_release(struct backlog *backlog, uint64_t horizon);

/* Makes the source yield the records of the last release again. */
static inline void backlog_rewind(struct backlog *backlog)
{
	backlog->next = 0;
}
