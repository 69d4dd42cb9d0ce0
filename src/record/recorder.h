/*
 * The recorder writes a capture to a perf.data file or pipe, and keeps its programs in the build-id
 * cache. One thread drives it:
 *
 *	recorder_open();
 *	(let the command run)
 *	while (!done)
 *		recorder_step();
 *	recorder_finish();
 *
 * Each step ends in a flush, so a recorder that is killed leaves all but its last moments.
 */
#pragma once

#include "record/live/capture.h"
#include "record/stream_sink.h"

struct recorder;

struct recorder_options {
	struct capture_options capture;
	const char *output;    /* "-" is standard output */
	int compression_level; /* zstd's; 0 for none */
	bool keeps_kcore;      /* makes the output a directory */
	const char *cache;     /* the build-id cache, or NULL to keep nothing */
	/* Files may be mapped for unwinding: the caller makes the pages that they lose read as
	 * zeros. */
	bool may_map;
	struct stop_request *stop; /* optional: ends the wait for a pipe whose reader stalls */
};

/*
 * Starts sampling. What `options` points at must outlive the recorder. Until the first step, an
 * earlier recording is untouched and closing leaves nothing behind.
 */
MUST_CHECK struct error *recorder_open(const struct recorder_options *options,
				       struct recorder **recorder);
void recorder_close(struct recorder *recorder);
DEFINE_AUTO(recorder_close, struct recorder)

/*
 * Waits as capture_wait() does, for at most a tenth of a second. Unless `fd` became ready, it then
 * writes the records that have arrived.
 */
MUST_CHECK struct error *recorder_step(struct recorder *recorder, int fd,
				       struct capture_wakeup *wakeup);

/* Stops sampling and completes the recording. Call it after a failed step too. */
MUST_CHECK struct error *recorder_finish(struct recorder *recorder);

struct recorder_totals {
	uint64_t samples, lost, throttles;
	uint64_t size; /* in bytes */
};

struct recorder_totals recorder_totals(const struct recorder *recorder);
