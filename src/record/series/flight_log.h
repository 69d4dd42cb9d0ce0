/*
 * The memory of a flight recorder: a ring of the latest records of all CPUs, in the order of time.
 * The kernel's own overwritable rings would each reach back to another time, which skews a profile
 * toward the idle CPUs.
 */
#pragma once

#include "recording/record.h"

/* A zeroed log is empty, and may be freed. */
struct flight_log {
	uint8_t *area;
	size_t size;
	/* The records are at [oldest, wrap) and then [0, end), or at [oldest, end) if `wrap` is 0.
	 */
	size_t oldest, wrap, end;
};

MUST_CHECK struct error *flight_log_init(struct flight_log *log, size_t size);
void flight_log_free(struct flight_log *log);

/* Whether the oldest record must be taken out before one of this size can be put. */
bool flight_log_is_full(const struct flight_log *log, size_t size);
void flight_log_put(struct flight_log *log, const struct record *record);
/* Takes out the oldest record, which is valid until the next put. Returns NULL if there is none. */
const uint8_t *flight_log_take(struct flight_log *log);
