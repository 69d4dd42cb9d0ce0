/*
 * Threads as the scheduler's payloads name them, by kernel tid. What a payload says about a thread
 * goes to its clock. Until it has one, the latest news waits here.
 */
#pragma once

#include "session/trackers/thread_clock.h"

struct payload_thread {
	uint32_t tid;
	struct thread_clock *clock;

	uint64_t woken, came, woken_since; /* its last switch in, and the wake-ups around that */
	uint64_t runtime;
	uint32_t cpu;
	struct tracked_record waker;
};

/* A zeroed set is empty. Its threads never move. */
struct payload_threads {
	struct table by_tid;
	struct arena arena;
};

static inline struct payload_thread *payload_threads_find(const struct payload_threads *threads,
							  uint32_t tid)
{
	return table_get(&threads->by_tid, tid);
}

MUST_CHECK struct error *payload_threads_add(struct payload_threads *threads, uint32_t tid,
					     struct payload_thread **thread);

MUST_CHECK static ALWAYS_INLINE struct error *
payload_threads_get(struct payload_threads *threads, uint32_t tid, struct payload_thread **thread)
{
	return likely(*thread = payload_threads_find(threads, tid))
		       ? NULL
		       : payload_threads_add(threads, tid, thread);
}

void payload_threads_free(struct payload_threads *threads);

MUST_CHECK struct error *payload_thread_wake(struct clock_ledger *ledger,
					     struct payload_thread *thread,
					     const struct clock_tick *tick);
MUST_CHECK struct error *payload_thread_switch_in(struct clock_ledger *ledger,
						  struct payload_thread *thread,
						  const struct clock_tick *tick);

/* Gives the thread a clock, and tells that the news. `is_switching_in` is about the present record.
 */
MUST_CHECK struct error *payload_thread_bind(struct clock_ledger *ledger,
					     struct payload_thread *thread,
					     struct thread_clock *clock, bool is_switching_in);
/* Drops its clock and its news, since the tid may go to another thread. */
void payload_thread_forget(struct payload_thread *thread);
