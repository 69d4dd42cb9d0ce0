/*
 * Follows the perf map and the jitdump of every process that has memory for generated code, from
 * its first such map or its fork until it exits or calls execve(). New log entries become records
 * (see recording/jit_record.h), so that names have times, and outlive the files and the container.
 */
#pragma once

#include <time.h>

#include "base/cursor.h"
#include "base/notifier.h"
#include "capture/event_clock.h"
#include "recording/record.h"

struct jit_follower;

/*
 * `clock` is that of the records. With `is_live` the records are not stored, so the size limit
 * counts only the logs of processes that still run.
 */
MUST_CHECK struct error *jit_follower_create(struct event_clock clock, bool is_live,
					     const struct notifier *notifier,
					     struct jit_follower **follower);
/* `follower` may be NULL. */
void jit_follower_destroy(struct jit_follower *follower);

/*
 * Call this for each side-band record of a pass over the ring buffers, in any order. A map of a
 * program should have its build-id or checksum already, or it may pass for generated code.
 */
MUST_CHECK struct error *jit_follower_note(struct jit_follower *follower,
					   const struct record *record);

/*
 * Polls the logs, and yields JIT records that are valid until the next call. Call it after each
 * pass over the ring buffers, and write its records before the samples of the next pass.
 */
MUST_CHECK struct error *jit_follower_poll(struct jit_follower *follower, bool is_last,
					   struct bytes *records);

/* Whether a running program may name its code late: it has no log yet, or buffers it. */
bool jit_follower_expects_late_logs(const struct jit_follower *follower);

/*
 * Returns how long to wait for the next pass, at most `longest_ms` unless that is negative. Shorter
 * pauses date log entries more exactly.
 */
int jit_follower_pause_ms(const struct jit_follower *follower, int longest_ms);
