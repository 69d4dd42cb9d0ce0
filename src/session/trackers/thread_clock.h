/*
 * A thread's clock divides its life into spans, each in one state. waits.c tells it what happened.
 *
 *	running --switch out--> blocked --wake-up--> runnable --switch in--> running
 *
 * A wait has the stack of the switch out. Running time is exact too, and each CPU sample gets what
 * has passed since the one before. A span that records may be missing from is dropped and counted.
 */
#pragma once

#include "session/trackers/tracker.h"

/* What the clocks of one recording share. */
struct clock_ledger {
	struct tracker *tracker;
	const struct event *events[SPAN_RUNTIME + 1]; /* by kind; NULL unless it is wanted */
	uint64_t start;				      /* of the recording */
	uint64_t resumed;			      /* the end of its last pause, or 0 */
	bool has_cpu_samples, has_runtime;
	bool needs_places;    /* the samples of switches, for their stacks and fields */
	bool splits_runtime;  /* by run, since a filter may choose some of the runs */
	bool has_every_wake;  /* wake-ups were recorded on whole CPUs */
	bool is_in_namespace; /* so a record's tid is no kernel tid */
	uint64_t across_gaps, without_end;
};

/* A zeroed clock has not been started. */
struct thread_clock {
	struct thread_context *context; /* the thread's latest; retained */
	enum thread_state state;	/* THREAD_UNSTATED until a record tells */
	uint32_t cpu;
	uint64_t since; /* all time before this has been accounted for */

	struct tracked_record place; /* the sample that shows where it waits; or empty */
	bool awaits_switch_record;   /* the one that follows the sample of the same switch */
	uint64_t left, ready, came;  /* its last switch out, wake-up and switch in; 0 if unknown */
	uint64_t waited, delayed;    /* before its present run */
	uint64_t unsampled;	     /* running time that no CPU sample has got yet */
	uint64_t runtime;	     /* by the scheduler's own account, if the recording has that */
};

/* Takes the context of each record of the thread. The first call starts the clock. */
void thread_clock_see(const struct clock_ledger *ledger, struct thread_clock *clock,
		      struct thread_context *context);
void thread_clock_free(struct thread_clock *clock);

/* What happened, and when. `sample` is NULL if no sample says where. */
struct clock_tick {
	uint64_t time;
	uint32_t cpu;
	const struct tracked_record *sample;
};

/* `state` is the one that it leaves in. Both a sample and a record may tell of one switch. */
MUST_CHECK struct error *thread_clock_switch_out(struct clock_ledger *ledger,
						 struct thread_clock *clock,
						 const struct clock_tick *tick,
						 enum thread_state state);
MUST_CHECK struct error *thread_clock_switch_in(struct clock_ledger *ledger,
						struct thread_clock *clock,
						const struct clock_tick *tick);
/* The sample is the waker's. */
MUST_CHECK struct error *thread_clock_wake(struct clock_ledger *ledger, struct thread_clock *clock,
					   const struct clock_tick *tick);
/* Says how the recorder found the thread. That holds from the start, if nothing happened since. */
MUST_CHECK struct error *thread_clock_find(const struct clock_ledger *ledger,
					   struct thread_clock *clock,
					   const struct clock_tick *tick, enum thread_state state);
/* Takes a CPU sample. If `period` is not 0, whole periods that have no sample get no stack. */
MUST_CHECK struct error *thread_clock_sample(struct clock_ledger *ledger,
					     struct thread_clock *clock,
					     const struct clock_tick *tick, uint64_t period);

/* Emits the time up to `time`, or up to the thread's end if that came before. */
MUST_CHECK struct error *thread_clock_catch_up(struct clock_ledger *ledger,
					       struct thread_clock *clock, uint64_t time);
/* Catches up, and emits the running time that is left over. */
MUST_CHECK struct error *thread_clock_stop(struct clock_ledger *ledger, struct thread_clock *clock,
					   uint64_t time);
