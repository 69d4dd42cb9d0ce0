/*
 * Says when records were lost, so that two records are never joined across a third that is missing.
 *
 * A LOST record only marks the end of a gap, which began after the previous record of that ring
 * buffer. Meanwhile the other CPUs wrote on. So a source notes its records in the order of their
 * storing, and knows of a gap before it yields the sorted records that fall into it.
 */
#pragma once

#include "base/vec.h"
#include "recording/sample_id.h"

enum {
	LOSS_LOG_CPUS = 1024 /* higher CPUs share the slots of lower ones */
};

struct record_gap {
	uint64_t start, end;
};

/* A zeroed log is empty. */
struct loss_log {
	uint64_t latest[LOSS_LOG_CPUS]; /* the time of each CPU's last record */
	uint64_t in_records, in_totals; /* what LOST and LOST_SAMPLES records have counted */

	VEC(struct record_gap) gaps; /* the latest first, unless `is_unsorted` */
	bool is_unsorted;
	uint64_t blind_until; /* the latest end of the gaps that have begun */
};

static inline void loss_log_note_time(struct loss_log *log, uint32_t cpu, uint64_t time)
{
	log->latest[cpu % LOSS_LOG_CPUS] = time;
}

/* Takes the kernel's records in the order in which they were stored. */
MUST_CHECK struct error *loss_log_note(struct loss_log *log, const struct record *record);

/* Moves the gaps that began before `now` into `blind_until`. */
void loss_log_advance(struct loss_log *log, uint64_t now);

/* Whether records between the two times may be missing. `now` is the latest record's time. */
static inline bool loss_log_has_gap(struct loss_log *log, uint64_t since, uint64_t now)
{
	if (unlikely(log->gaps.count))
		loss_log_advance(log, now);
	return since < log->blind_until;
}

static inline void loss_log_free(struct loss_log *log)
{
	vec_free(&log->gaps);
}
