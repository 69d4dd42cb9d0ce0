/*
 * The recorder writes a capture to a perf.data file or pipe, and keeps its programs in the build-id
 * cache. One thread drives it:
 *
 *	recorder_open();
 *	(let the command run)
 *	while (recorder_wait(), !done)
 *		recorder_step();
 *	recorder_finish();
 *
 * Each step ends in a flush, so a recorder that is killed leaves all but its last moments.
 */
#pragma once

#include "record/series/series.h"

struct recorder;

struct recorder_options {
	struct capture_options capture;
	const char *output;	     /* "-" is standard output */
	struct series_policy policy; /* its `memory` follows from the size of the rings */
	bool lists_no_build_ids;     /* in the header; the maps still have them */
	int compression_level;	     /* zstd's; 0 for none */
	bool keeps_kcore;	     /* makes the output a directory */
	const char *cache;	     /* the build-id cache, or NULL to keep nothing */
	/* Files may be mapped for unwinding: the caller makes the pages that they lose read as
	 * zeros. */
	bool may_map;
	struct stop_request *stop; /* optional: ends the wait for a pipe whose reader stalls */
};

/*
 * Starts sampling. What `options` points at must outlive the recorder. Until the first wait, an
 * earlier recording is untouched and closing leaves nothing behind.
 */
MUST_CHECK struct error *recorder_open(const struct recorder_options *options,
				       struct recorder **recorder);
void recorder_close(struct recorder *recorder);
DEFINE_AUTO(recorder_close, struct recorder)

/* Waits as capture_wait() does, for at most a tenth of a second. */
MUST_CHECK struct error *recorder_wait(struct recorder *recorder, int fd,
				       struct capture_wakeup *wakeup);
/* Writes the records that have arrived. */
MUST_CHECK struct error *recorder_step(struct recorder *recorder);

/* Acts as capture_enable(). */
MUST_CHECK struct error *recorder_enable(struct recorder *recorder, const char *event,
					 bool enables);
/* Returns once all up to now is in a complete file. The policy must take requests. */
MUST_CHECK struct error *recorder_switch_file(struct recorder *recorder);

const struct recording_info *recorder_info(struct recorder *recorder);

/* Stops sampling and completes the recording. Call it after a failed step too. */
MUST_CHECK struct error *recorder_finish(struct recorder *recorder);

struct recorder_totals {
	struct series_state output;	 /* its name lasts as long as the recorder */
	uint64_t taken, lost, throttles; /* of all time, and not only of what was written */
};

struct recorder_totals recorder_totals(const struct recorder *recorder);
