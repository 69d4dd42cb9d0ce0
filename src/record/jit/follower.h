/*
 * Follows the perf map and the jitdump of every process that has anonymous executable memory, from
 * its first such map or its fork until it ends or calls execve(). What they gain becomes records,
 * so that names have times, and outlive the files and the container.
 */
#pragma once

#include <time.h>

#include "base/cursor.h"
#include "base/notifier.h"
#include "recording/record.h"

struct jit_follower;

/* `clock` is that of the records. If `is_live` they are not stored, so the limit on size is on
 * those in use. */
MUST_CHECK struct error *jit_follower_create(clockid_t clock, bool is_live,
					     const struct notifier *notifier,
					     struct jit_follower **follower);
/* Takes NULL too. */
void jit_follower_destroy(struct jit_follower *follower);

/* Takes the records of a pass over the ring buffers, in any order. Samples need not be given. */
MUST_CHECK struct error *jit_follower_note(struct jit_follower *follower,
					   const struct record *record);

/*
 * Call it after each pass, and hand its records on before the samples of the next. They are valid
 * until the next call.
 */
MUST_CHECK struct error *jit_follower_poll(struct jit_follower *follower, bool is_last,
					   struct bytes *records);

/* Whether a running program may name its code late: it has no log yet, or buffers it. */
bool jit_follower_expects_late_logs(const struct jit_follower *follower);

/* How long to wait for the next pass, at most `longest_ms`: short pauses date entries closely. */
int jit_follower_pause_ms(const struct jit_follower *follower, int longest_ms);
