/*
 * Samples the running machine. A capture passes records on straight from the ring buffers, so they
 * are in order for each CPU only; live.h sorts them by time. Only one thread may use a capture at a
 * time.
 */
#pragma once

#include "capture/event_clock.h"
#include "capture/options.h"
#include "recording/info.h"

struct capture;
struct module_keeper;

/* Receives a capture's records. The caller embeds it. A record is valid only during the call. */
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

/* Returns the description of the events and the machine. The caller may add to it. */
struct recording_info *capture_info(struct capture *capture);

/* Sets the keeper of modules, which must outlive the capture. Call it before capture_start(). */
void capture_keep_modules(struct capture *capture, struct module_keeper *keeper);

/* Adds to a header the source lines of the BPF programs that were seen. */
MUST_CHECK struct error *capture_store_bpf_lines(const struct capture *capture,
						 struct recording_info *header);

/* Synthesizes records with time 0 for what exists already, and then starts sampling. */
MUST_CHECK struct error *capture_start(struct capture *capture, struct record_handler *handler);

/*
 * Turns the events called `name` on or off, or all if that is NULL. The side band goes on. An
 * ERROR_USAGE says that nothing was changed.
 */
MUST_CHECK struct error *capture_enable(struct capture *capture, const char *name, bool enables,
					struct record_handler *handler);

/* For --off-cpu, says again in which state each thread is, since a file begins or ends here. */
MUST_CHECK struct error *capture_restate(struct capture *capture, struct record_handler *handler);

struct capture_wakeup {
	bool fd_is_ready;
	bool target_ended; /* every sampled thread has exited; never so for CPUs */
};

/* Waits until a ring is filling, `fd` (unless -1) is readable, a signal comes or time is up. */
MUST_CHECK struct error *capture_wait(struct capture *capture, int fd, int timeout_ms,
				      struct capture_wakeup *wakeup);

/* Passes to `handler` every record that has arrived since the last call. */
MUST_CHECK struct error *capture_read(struct capture *capture, struct record_handler *handler);

/* Stops sampling, and passes the remaining records to `handler`. */
MUST_CHECK struct error *capture_stop(struct capture *capture, struct record_handler *handler);

/* Returns how many records the kernel dropped. The count is final after capture_stop(). */
uint64_t capture_lost(const struct capture *capture);

/* Returns the clock of the records' timestamps. */
struct event_clock capture_clock(const struct capture *capture);

/* Such copies are too large to keep, so a recorder unwinds them. */
bool capture_copies_whole_stacks(const struct capture *capture);

/* Returns the size of a ring for each sampled CPU: of `pages` each, or if that is 0, as they are.
 */
size_t capture_ring_total(const struct capture *capture, uint32_t pages);

/* Returns the event that the side band belongs to. */
const struct event *capture_tracking_event(const struct capture *capture);

/* Tells the notifier why there were no samples. Call it after capture_stop(). */
void capture_explain_silence(const struct capture *capture);
