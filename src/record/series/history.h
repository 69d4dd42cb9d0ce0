/*
 * A history keeps what a recording's earlier side band still says about the machine: the threads
 * that live, their maps and JIT logs, and the kernel's code. A file that begins with it reads by
 * itself. It holds the very records, so nothing is asked of /proc after its moment has passed.
 */
#pragma once

#include "base/text.h"
#include "capture/event_clock.h"
#include "recording/info.h"

struct history_entry {
	uint64_t time;
	size_t offset;	  /* in `records` */
	uint64_t gone_by; /* when its map or thread was found to be gone; 0 if it was not */

	/* These count only while pruning. */
	struct history_node *owner; /* NULL if it is kept for the machine */
	bool is_stale;
};

/* Set `info` and `clock`, and zero the other members. */
struct history {
	const struct recording_info *info;
	struct event_clock clock;
	struct text records;
	VEC(struct history_entry) entries;
	size_t pruned_size;
	uint64_t latest; /* the time that it describes */
};

/* Takes every record, in about the order of time. */
MUST_CHECK struct error *history_add(struct history *history, const struct record *record);

/* Yields the records that matter, in the order of time. They are valid until the next call. */
MUST_CHECK struct error *history_recall(struct history *history, struct bytes *records);

void history_free(struct history *history);

/* Returns a record's place in time. A JIT record has none, and goes with its program. */
uint64_t history_time_of(const struct recording_info *info, const struct record *record);
