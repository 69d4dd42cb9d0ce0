/* How many records of each type a recording has: `report --stats`. */
#pragma once

#include "recording/read/reader.h"

struct event_counts {
	uint64_t samples, lost_samples;
};

/* A zeroed one is empty. */
struct record_counts {
	uint64_t total;
	uint64_t by_type[RECORD_SCHEDSTAT_DOMAIN + 1];
	VEC(struct event_counts) by_event;
};

MUST_CHECK struct error *record_counts_add(struct record_counts *counts,
					   const struct record *record);
void record_counts_print(struct text *text, const struct record_counts *counts,
			 const struct recording_info *info);
void record_counts_free(struct record_counts *counts);

/* All three steps, for a reader from which nothing has been taken. */
MUST_CHECK struct error *stats_print(struct reader *reader, struct sink *sink);
