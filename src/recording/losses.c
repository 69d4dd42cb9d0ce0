#include "recording/losses.h"

static struct error *add_gap(struct loss_log *log, uint64_t start, uint64_t end)
{
	log->is_unsorted = true;
	return vec_push(&log->gaps, (struct record_gap){ start, end });
}

/* Losses that no LOST record has placed came last, and spoil what is open at the end. */
static struct error *note_total(struct loss_log *log, const struct record *record, uint64_t count)
{
	uint64_t time = record->time;

	log->in_totals += count;
	if (log->in_totals <= log->in_records)
		return NULL;
	for (size_t cpu = 0; !record->time && cpu < LOSS_LOG_CPUS; cpu++)
		time = MAX(time, log->latest[cpu]);
	log->in_records = log->in_totals;
	return time ? add_gap(log, time - 1, time) : NULL;
}

struct error *loss_log_note(struct loss_log *log, const struct record *record)
{
	uint32_t cpu = record_sample_id(record).cpu;
	uint64_t previous = log->latest[cpu % LOSS_LOG_CPUS];
	struct lost_record lost;

	if (record_is_pause_mark(record))
		return record->misc & MISC_PAUSE_BEGINS && record->time
			       ? add_gap(log, record->time, record->time + 1)
			       : NULL;
	if (record_counts_lost_samples(record) && record_decode_lost(record, &lost))
		return note_total(log, record, lost.count);
	if (!record->time)
		return NULL;
	loss_log_note_time(log, cpu, record->time);
	if (likely(record->type != RECORD_LOST) || !record_decode_lost(record, &lost))
		return NULL;
	log->in_records += lost.count;
	return add_gap(log, previous ? MIN(previous, record->time) : record->time, record->time);
}

static int latest_first(const void *a, const void *b)
{
	return COMPARE(((const struct record_gap *)b)->start,
		       ((const struct record_gap *)a)->start);
}

void loss_log_advance(struct loss_log *log, uint64_t now)
{
	if (log->is_unsorted)
		vec_sort(&log->gaps, latest_first);
	log->is_unsorted = false;
	for (; log->gaps.count && vec_last(&log->gaps)->start < now; log->gaps.count--)
		log->blind_until = MAX(log->blind_until, vec_last(&log->gaps)->end);
}
