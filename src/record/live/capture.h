/*
 * Sampling the running machine. A capture hands out records straight from the ring buffers, so
 * they are in order for each CPU only. For records in time order, see live.h.
 */
#pragma once

#include "capture/options.h"
#include "recording/info.h"

struct capture;
struct module_keeper;

/* Embed one. A record is valid during the call. */
struct record_handler {
	struct error *(*take)(struct record_handler *handler, const struct record *record);
};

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

/* Before the start: who is to keep the modules. It must outlive the capture. */
void capture_keep_modules(struct capture *capture, struct module_keeper *keeper);

/* Hands out what was there before, with a time of 0, and then starts sampling. */
MUST_CHECK struct error *capture_start(struct capture *capture, struct record_handler *handler);

struct capture_wakeup {
	bool fd_is_ready;
	bool target_ended; /* every sampled thread has exited; never so for CPUs */
};

/* Until a ring buffer is filling, `fd` (unless -1) is readable, a signal arrives or time is up. */
MUST_CHECK struct error *capture_wait(struct capture *capture, int fd, int timeout_ms,
				      struct capture_wakeup *wakeup);

/* Hands out all that has come since the last call. */
MUST_CHECK struct error *capture_read(struct capture *capture, struct record_handler *handler);

/* Stops sampling, and hands out the rest. */
MUST_CHECK struct error *capture_stop(struct capture *capture, struct record_handler *handler);

/* The records that the kernel dropped for want of room. The count is final after a stop. */
uint64_t capture_lost(const struct capture *capture);

/* The clock of the records' times. */
clockid_t capture_clock(const struct capture *capture);
