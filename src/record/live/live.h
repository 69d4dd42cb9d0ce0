/*
 * Presents the running machine as a record source.
 *
 * It first yields what was there before: the kernel, its modules, and the target's threads and
 * maps. The kernel's own records follow in time order. The source runs dry after each batch:
 *
 *	while (!done) {
 *		TRY(live_wait(live, -1, 100, &wakeup));
 *		TRY(session_run(session, consumer));
 *	}
 *
 * A record's bytes are valid only until the source is read again. Only one thread may use the
 * source at a time. Meanwhile a thread of its own drains the ring buffers.
 */
#pragma once

#include "record/live/capture.h"

struct live;

/*
 * Opens the events and starts sampling. What `options` points at must outlive `live`. If the
 * kernel refuses, the error says why and how to be allowed. An event that fell back to user mode
 * has `attr.exclude_kernel` set in the source's info.
 */
MUST_CHECK struct error *live_open(const struct capture_options *options, struct live **live);
void live_close(struct live *live);
DEFINE_AUTO(live_close, struct live)

struct record_source *live_source(struct live *live);

/*
 * Waits until a ring buffer is filling, `fd` (unless -1) is readable, a signal arrives or the time
 * is up; then empties the ring buffers into the source. With a timeout of 0 it only empties them.
 * The last few milliseconds are held back, since another CPU may yet write an earlier record.
 */
MUST_CHECK struct error *live_wait(struct live *live, int fd, int timeout_ms,
				   struct capture_wakeup *wakeup);

/* Stops sampling. The source then yields all that is left. */
MUST_CHECK struct error *live_stop(struct live *live);
