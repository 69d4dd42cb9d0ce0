/*
 * A series takes a recorder's records and writes one recording, or several that follow each other
 * in time. Each of them reads by itself, since it begins with the history of the side band.
 *
 * The records of one plain recording are written as they come. Any others are sorted first, so that
 * a file ends at the same moment for every CPU.
 */
#pragma once

#include "record/series/part.h"

/* A zeroed policy writes one plain recording. */
struct series_policy {
	bool switches;			   /* on request, and by these two unless they are 0 */
	uint64_t switch_size, switch_time; /* bytes and nanoseconds */
	unsigned most_files;		   /* older ones are removed; 0 keeps all */
	bool stamps_name;		   /* even if it does not switch */
	uint64_t most_size;		   /* of all files together; 0 for no limit */

	/* A flight recorder keeps the latest records in memory, and writes them on request. */
	bool overwrites;
	size_t memory;
};

/* Parses --switch-output: a list of "signal", a size such as "100M" and a time such as "30s". */
MUST_CHECK struct error *series_parse_switch(const char *text, struct series_policy *policy);
/* Parses --max-size, such as "500M". */
MUST_CHECK struct error *series_parse_size(const char *text, struct series_policy *policy);

static inline bool series_takes_requests(const struct series_policy *policy)
{
	return policy->switches || policy->overwrites;
}

struct series_options {
	struct recording_part_options part;
	struct series_policy policy;
	const char *path; /* "-" is standard output */
	const struct notifier *notifier;
};

struct series;

/* Until series_publish(), an earlier recording is untouched and closing leaves nothing behind. */
MUST_CHECK struct error *series_open(const struct series_options *options, struct series **series);
void series_close(struct series *series);
DEFINE_AUTO(series_close, struct series)

MUST_CHECK struct error *series_publish(struct series *series);

MUST_CHECK struct error *series_put(struct series *series, const struct record *record);
/* Call it after each pass over the rings, with a time before which all records have been put. */
MUST_CHECK struct error *series_advance(struct series *series, uint64_t horizon);
/* Writes what is buffered, and with `ends_round` a FINISHED_ROUND record. */
MUST_CHECK struct error *series_flush(struct series *series, bool ends_round);

/* Ends the present file, or writes the flight recorder's, once the series has reached `time`. */
void series_request_switch(struct series *series, uint64_t time);

/* Completes the last file. Call it after a failure too. */
MUST_CHECK struct error *series_finish(struct series *series);

struct series_state {
	const char *name; /* of the latest file */
	bool is_stream;
	bool is_behind; /* it has written records later than they were put, and not flushed them */
	bool is_switching; /* a request is waiting */
	bool is_full;	   /* it has reached `most_size`, and takes no more */
	size_t files_done;
	uint64_t samples, size; /* of all files together */
};

struct series_state series_state(const struct series *series);
