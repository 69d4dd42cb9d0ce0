#include "session/trackers/thread_clock.h"

#include "base/clock.h"

/* A thread that is woken while it is leaving its CPU has left by this much later. */
#define LONGEST_SWITCH ((uint64_t)NS_PER_MS)

enum {
	KTHREADD_PID = 2
};

static bool saw_birth(const struct clock_ledger *ledger, const struct thread_context *context)
{
	return context->thread->life->start > ledger->resumed;
}

void thread_clock_see(const struct clock_ledger *ledger, struct thread_clock *clock,
		      struct thread_context *context)
{
	if (likely(clock->context == context))
		return;
	if (!clock->context) {
		clock->since =
			saw_birth(ledger, context) ? context->thread->life->start : ledger->start;
		clock->cpu = NO_CPU;
	}
	thread_context_release(clock->context);
	clock->context = thread_context_retain(context);
}

void thread_clock_free(struct thread_clock *clock)
{
	tracked_record_release(&clock->place);
	thread_context_release(clock->context);
}

/* Without a sample, the span has no stack. */
static ALWAYS_INLINE struct error *emit(struct clock_ledger *ledger,
					const struct thread_clock *clock,
					const struct tracked_record *sample, uint64_t length,
					const struct span *span)
{
	const struct tracked_record nowhere = { .context = clock->context };

	return tracker_emit_span(ledger->tracker, sample && sample->context ? sample : &nowhere,
				 ledger->events[span->kind], length, span);
}

static ALWAYS_INLINE bool wants(const struct clock_ledger *ledger, enum span_kind kind)
{
	return ledger->events[kind];
}

static bool is_running(const struct thread_clock *clock)
{
	return clock->state == THREAD_RUNNING || clock->state == THREAD_UNSTATED;
}

static bool would_be_emitted(const struct clock_ledger *ledger, const struct thread_clock *clock)
{
	if (is_running(clock))
		return wants(ledger, SPAN_WALL) || wants(ledger, SPAN_RUN);
	if (clock->ready && wants(ledger, SPAN_DELAY))
		return true;
	return clock->state != THREAD_IDLE &&
	       (wants(ledger, SPAN_OFF_CPU) || wants(ledger, SPAN_WALL));
}

/* Forgets all that is known of the present span, which a missing record may have ended. */
static void drop(const struct clock_ledger *ledger, struct thread_clock *clock, uint64_t time,
		 uint64_t *count)
{
	*count += would_be_emitted(ledger, clock);
	clock->since = time;
	clock->left = clock->ready = clock->came = 0;
	tracked_record_release(&clock->place);
}

static ALWAYS_INLINE bool drop_if_in_gap(struct clock_ledger *ledger, struct thread_clock *clock,
					 uint64_t time)
{
	if (likely(!tracker_has_gap(ledger->tracker, clock->since, time)))
		return false;
	drop(ledger, clock, time, &ledger->across_gaps);
	return true;
}

static struct error *emit_running(struct clock_ledger *ledger, const struct thread_clock *clock,
				  const struct tracked_record *sample, uint64_t time,
				  uint64_t length)
{
	struct span span = { time, clock->cpu, SPAN_WALL, THREAD_RUNNING, ledger->has_cpu_samples };

	return length ? emit(ledger, clock, sample, length, &span) : NULL;
}

static ALWAYS_INLINE struct error *add_running(struct clock_ledger *ledger,
					       struct thread_clock *clock, uint64_t length)
{
	clock->runtime += ledger->has_runtime ? 0 : length;
	if (wants(ledger, SPAN_WALL) && !ledger->has_cpu_samples)
		return emit_running(ledger, clock, NULL, clock->since, length);
	clock->unsampled += length;
	return NULL;
}

static struct error *emit_runtime(struct clock_ledger *ledger, struct thread_clock *clock)
{
	struct span span = { clock->since, clock->cpu, SPAN_RUNTIME, THREAD_RUNNING, true };
	uint64_t runtime = clock->runtime;

	clock->runtime = 0;
	return runtime ? emit(ledger, clock, NULL, runtime, &span) : NULL;
}

static NEVER_INLINE struct error *emit_wait(struct clock_ledger *ledger,
					    const struct thread_clock *clock, uint64_t time,
					    const struct tracked_record *waker)
{
	struct span span = { clock->since, clock->cpu, SPAN_OFF_CPU, (uint8_t)clock->state };

	if (waker) {
		span.end = waker->record;
		span.end_context = waker->context;
	}
	TRY(emit(ledger, clock, &clock->place, time - clock->since, &span));
	span.kind = SPAN_WALL;
	return emit(ledger, clock, &clock->place, time - clock->since, &span);
}

/* Accounts for the time up to `time` in the present state. */
static ALWAYS_INLINE struct error *advance(struct clock_ledger *ledger, struct thread_clock *clock,
					   uint64_t time, const struct tracked_record *waker)
{
	if (time <= clock->since || drop_if_in_gap(ledger, clock, time))
		return NULL;
	if (is_running(clock))
		TRY(add_running(ledger, clock, time - clock->since));
	else if (clock->state != THREAD_IDLE &&
		 (wants(ledger, SPAN_OFF_CPU) || wants(ledger, SPAN_WALL)))
		TRY(emit_wait(ledger, clock, time, waker));
	clock->since = time;
	return NULL;
}

static struct error *emit_run(struct clock_ledger *ledger, const struct thread_clock *clock,
			      const struct clock_tick *tick)
{
	uint64_t begin = clock->came ? MIN(clock->came, tick->time) : tick->time;
	struct span span = { begin, tick->cpu, SPAN_RUN, THREAD_RUNNING };
	struct tracked_record sample = { .context = clock->context };

	if (clock->came) {
		span.waited = clock->waited;
		span.delayed = clock->delayed;
	}
	if (tick->sample)
		sample.record = tick->sample->record;
	return emit(ledger, clock, &sample, tick->time - begin, &span);
}

/* A kernel thread sleeps interruptibly when it has no work. Its parent is kthreadd. */
static enum thread_state state_to_wait_in(const struct clock_ledger *ledger,
					  const struct thread_clock *clock, enum thread_state state)
{
	const struct thread_name *thread = clock->context->thread;

	if (state != THREAD_SLEEPING || ledger->is_in_namespace)
		return state;
	return thread->life->parent_pid == KTHREADD_PID ||
			       (thread->pid == KTHREADD_PID && streq(thread->comm, "kthreadd"))
		       ? THREAD_IDLE
		       : state;
}

static struct error *hold_place(const struct clock_ledger *ledger, struct thread_clock *clock,
				const struct tracked_record *sample)
{
	if (sample && ledger->needs_places)
		return tracked_record_hold(
			&clock->place, &(struct tracked_record){ sample->record, clock->context });
	if (clock->place.context)
		tracked_record_release(&clock->place);
	return NULL;
}

struct error *thread_clock_switch_out(struct clock_ledger *ledger, struct thread_clock *clock,
				      const struct clock_tick *tick, enum thread_state state)
{
	if (!tick->sample && clock->awaits_switch_record) {
		clock->awaits_switch_record = false;
		if (clock->state == THREAD_OFF_CPU)
			clock->state = state;
		if (clock->state == THREAD_RUNNABLE)
			clock->ready = clock->left;
		return NULL;
	}
	if (unlikely(!is_running(clock)) && !drop_if_in_gap(ledger, clock, tick->time))
		drop(ledger, clock, tick->time, &ledger->without_end);
	clock->cpu = tick->cpu;
	TRY(advance(ledger, clock, tick->time, NULL));
	if (wants(ledger, SPAN_RUN))
		TRY(emit_run(ledger, clock, tick));
	if (ledger->splits_runtime)
		TRY(emit_runtime(ledger, clock));

	bool was_woken = ledger->has_every_wake && clock->ready &&
			 tick->time - clock->ready < LONGEST_SWITCH;

	clock->state = state_to_wait_in(ledger, clock, state);
	clock->left = tick->time;
	clock->ready = state == THREAD_RUNNABLE || was_woken ? tick->time : 0;
	clock->awaits_switch_record = tick->sample;
	return hold_place(ledger, clock, tick->sample);
}

struct error *thread_clock_wake(struct clock_ledger *ledger, struct thread_clock *clock,
				const struct clock_tick *tick)
{
	/* Of the threads that no record has placed, only a new one is sure not to be asleep. */
	if (clock->state == THREAD_UNSTATED)
		clock->state = saw_birth(ledger, clock->context) ? THREAD_RUNNABLE : THREAD_BLOCKED;
	if (clock->state == THREAD_RUNNABLE && clock->ready &&
	    !drop_if_in_gap(ledger, clock, tick->time))
		return NULL;
	if (clock->state != THREAD_RUNNING && clock->state != THREAD_RUNNABLE) {
		TRY(advance(ledger, clock, tick->time, tick->sample));
		clock->state = THREAD_RUNNABLE;
	}
	clock->ready = tick->time;
	return NULL;
}

struct error *thread_clock_switch_in(struct clock_ledger *ledger, struct thread_clock *clock,
				     const struct clock_tick *tick)
{
	if (clock->state == THREAD_RUNNING) {
		if (drop_if_in_gap(ledger, clock, tick->time))
			clock->came = tick->time;
		return NULL;
	}
	if (clock->state == THREAD_UNSTATED)
		clock->state = saw_birth(ledger, clock->context) ? THREAD_RUNNABLE : THREAD_OFF_CPU;
	/* If no later wake-up came, the one that it got on its way out was for this wait. */
	if (clock->ready)
		clock->state = THREAD_RUNNABLE;
	if (clock->state == THREAD_RUNNABLE)
		clock->cpu = tick->cpu;
	TRY(advance(ledger, clock, tick->time, NULL));
	clock->waited = clock->left ? tick->time - MIN(clock->left, tick->time) : 0;
	clock->delayed = clock->ready ? tick->time - MIN(clock->ready, tick->time) : 0;
	if (clock->ready && wants(ledger, SPAN_DELAY))
		TRY(emit(ledger, clock, &clock->place, clock->delayed,
			 &(struct span){ clock->ready, tick->cpu, SPAN_DELAY, THREAD_RUNNABLE }));
	clock->state = THREAD_RUNNING;
	clock->cpu = tick->cpu;
	clock->came = tick->time;
	clock->ready = 0;
	clock->awaits_switch_record = false;
	return hold_place(ledger, clock, NULL);
}

struct error *thread_clock_find(const struct clock_ledger *ledger, struct thread_clock *clock,
				const struct clock_tick *tick, enum thread_state state)
{
	/* /proc does not tell running from runnable, but the thread's next record will. */
	if (clock->state != THREAD_UNSTATED || state == THREAD_RUNNABLE)
		return NULL;
	clock->state = state_to_wait_in(ledger, clock, state);
	return hold_place(ledger, clock, tick->sample);
}

struct error *thread_clock_sample(struct clock_ledger *ledger, struct thread_clock *clock,
				  const struct clock_tick *tick, uint64_t period)
{
	/* A thread is sampled for a moment after its switch out, so only a gap can refute a wait.
	 */
	if (is_running(clock) || drop_if_in_gap(ledger, clock, tick->time)) {
		TRY(advance(ledger, clock, tick->time, NULL));
		clock->state = THREAD_RUNNING;
		clock->cpu = tick->cpu;
	}

	uint64_t length = clock->unsampled;
	uint64_t missed = period && length > period ? (length - period / 2) / period * period : 0;

	clock->unsampled = 0;
	TRY(emit_running(ledger, clock, NULL, tick->time, missed));
	return emit_running(ledger, clock, tick->sample, tick->time, length - missed);
}

/* A thread that calls execve() ends the others, and takes the main thread's place, with no exit. */
static uint64_t end_of(const struct thread_clock *clock)
{
	const struct thread_name *thread = clock->context->thread;

	return thread->life->end ?: thread->tid != thread->pid ? thread->program->end : 0;
}

struct error *thread_clock_catch_up(struct clock_ledger *ledger, struct thread_clock *clock,
				    uint64_t time)
{
	if (clock->state == THREAD_UNSTATED)
		return NULL;
	return advance(ledger, clock, MIN(end_of(clock) ?: time, time), NULL);
}

struct error *thread_clock_stop(struct clock_ledger *ledger, struct thread_clock *clock,
				uint64_t time)
{
	if (clock->state == THREAD_UNSTATED)
		clock->state = THREAD_RUNNING;
	TRY(thread_clock_catch_up(ledger, clock, time));
	TRY(emit_running(ledger, clock, NULL, clock->since, clock->unsampled));
	return emit_runtime(ledger, clock);
}
