#include "session/trackers/payload_threads.h"

struct error *payload_threads_add(struct payload_threads *threads, uint32_t tid,
				  struct payload_thread **thread)
{
	*thread = TRY_ALLOC(arena_new(&threads->arena, struct payload_thread));
	(*thread)->tid = tid;
	return table_add(&threads->by_tid, tid, *thread);
}

void payload_threads_free(struct payload_threads *threads)
{
	struct payload_thread *thread;

	table_for_each(thread, &threads->by_tid)
		tracked_record_release(&thread->waker);
	table_free(&threads->by_tid);
	arena_free(&threads->arena);
}

struct error *payload_thread_wake(struct clock_ledger *ledger, struct payload_thread *thread,
				  const struct clock_tick *tick)
{
	if (likely(thread->clock))
		return thread->clock->state == THREAD_UNSTATED
			       ? NULL
			       : thread_clock_wake(ledger, thread->clock, tick);
	*(thread->came ? &thread->woken_since : &thread->woken) = tick->time;
	return tick->sample && !thread->came ? tracked_record_hold(&thread->waker, tick->sample)
					     : NULL;
}

struct error *payload_thread_switch_in(struct clock_ledger *ledger, struct payload_thread *thread,
				       const struct clock_tick *tick)
{
	if (likely(thread->clock))
		return thread_clock_switch_in(ledger, thread->clock, tick);
	if (thread->came) {
		thread->woken = thread->woken_since;
		tracked_record_release(&thread->waker);
	}
	thread->came = tick->time;
	thread->woken_since = 0;
	thread->cpu = tick->cpu;
	return NULL;
}

/* A wake-up with no switch in after it found the thread running. */
static struct error *tell_news(struct clock_ledger *ledger, struct thread_clock *clock,
			       const struct payload_thread *news, bool is_switching_in)
{
	const struct tracked_record *waker = news->waker.context ? &news->waker : NULL;

	if (news->woken && (news->came || is_switching_in))
		TRY(thread_clock_wake(ledger, clock,
				      &(struct clock_tick){ news->woken, NO_CPU, waker }));
	if (!news->came)
		return NULL;
	TRY(thread_clock_switch_in(ledger, clock, &(struct clock_tick){ news->came, news->cpu }));
	return news->woken_since
		       ? thread_clock_wake(ledger, clock, &(struct clock_tick){ news->woken_since })
		       : NULL;
}

struct error *payload_thread_bind(struct clock_ledger *ledger, struct payload_thread *thread,
				  struct thread_clock *clock, bool is_switching_in)
{
	clock->runtime += thread->runtime;
	if (clock->state == THREAD_UNSTATED)
		TRY(tell_news(ledger, clock, thread, is_switching_in));
	payload_thread_forget(thread);
	thread->clock = clock;
	return NULL;
}

void payload_thread_forget(struct payload_thread *thread)
{
	tracked_record_release(&thread->waker);
	*thread = (struct payload_thread){ thread->tid };
}
