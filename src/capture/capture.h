/*
 * Sampling the running machine. A capture yields batches of raw records, which are in order for
 * each CPU only. For records in time order, see live.h.
 */
#pragma once

#include "base/text.h"
#include "capture/options.h"
#include "recording/info.h"

struct capture;

/*
 * Opens the events, but does not start them. What `options` points at must outlive the capture.
 * If the kernel refuses, the error says why and how to be allowed.
 */
MUST_CHECK struct error *capture_open(const struct capture_options *options,
				      struct capture **capture);
void capture_close(struct capture *capture);
DEFINE_AUTO(capture_close, struct capture)

/* The events and the machine. The caller may add to it. */
struct recording_info *capture_info(struct capture *capture);

/* Appends what was there before, with a time of 0, and starts sampling. */
MUST_CHECK struct error *capture_start(struct capture *capture, struct text *records);

struct wakeup {
	bool fd_is_ready;
	bool target_ended; /* every sampled thread has exited; never so for CPUs */
};

/* Until a ring buffer is filling, `fd` (unless -1) is readable, a signal arrives or time is up. */
MUST_CHECK struct error *capture_wait(struct capture *capture, int fd, int timeout_ms,
				      struct wakeup *wakeup);

/* Appends all that has come since the last call. */
MUST_CHECK struct error *capture_read(struct capture *capture, struct text *records);

/* Stops sampling, and appends the rest. */
MUST_CHECK struct error *capture_stop(struct capture *capture, struct text *records);

/* The records that the kernel dropped for want of room. The count is final after a stop. */
uint64_t capture_lost(const struct capture *capture);

/* The clock of the records' times. */
clockid_t capture_clock(const struct capture *capture);

/* Identifies the record at `*offset` of a batch and steps over it. False at the end. */
bool capture_next_record(const struct capture *capture, const struct text *records, size_t *offset,
			 struct record *record);
