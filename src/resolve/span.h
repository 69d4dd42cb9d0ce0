/* What a tracker says about a derived sample whose period is a stretch of time. */
#pragma once

#include "machine/thread_context.h"
#include "recording/sched_events.h"

/* Each kind is an event of its own, which session/selection.c names. */
enum span_kind {
	SPAN_NONE,
	SPAN_OFF_CPU,
	SPAN_WALL,
	SPAN_DELAY,   /* from when a thread could run until it does */
	SPAN_RUN,     /* from a switch in to the switch out */
	SPAN_RUNTIME, /* all that the scheduler has charged to a thread */
	SPAN_LOCK,
	SPAN_SYSCALL,
	SPAN_BLOCK,
	SPAN_CALL, /* from a probe on a function to the probe on its return */
	SPAN_PAIR, /* between two events that the user named */
	SPAN_KIND_COUNT,
};

#define SPAN_BIT(kind) (1U << (kind))
#define SPANS_OF_THREAD_TIME (SPAN_BIT(SPAN_OFF_CPU) | SPAN_BIT(SPAN_WALL))

struct span {
	uint64_t begin;
	uint32_t cpu;
	uint8_t kind;  /* enum span_kind */
	uint8_t state; /* enum thread_state */
	bool is_sum;   /* of many stretches, so that `begin` only says when it was counted */

	union {
		/* Of a lock, a system call or a block request: which it was, and how it ended. */
		struct {
			uint64_t subject, flags, result;
		};
		/* Of a run: the wait before it, and the part of that in which it could have run. */
		struct {
			uint64_t waited, delayed;
		};
	};

	/* The sample that ended it, which for a wait is the wake-up. `end_context` may be NULL. */
	struct record end;
	struct thread_context *end_context;
};

/* Whether each part of the span means as much as the whole, so that it may be cut at any time. */
static inline bool span_is_divisible(const struct span *span)
{
	return SPAN_BIT(span->kind) & SPANS_OF_THREAD_TIME && !span->is_sum;
}
