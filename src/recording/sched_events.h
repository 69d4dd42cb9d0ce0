/*
 * Finds the events of a recording that tell what the scheduler did, and reads their payloads.
 *
 * A payload names a thread by its id in the kernel's first pid namespace, here called its kernel
 * tid. A record's own tid is that of the recorder's namespace, so in a container the two differ.
 */
#pragma once

#include "recording/tracepoint.h"

enum thread_state {
	THREAD_UNSTATED, /* of a sample that is not part of a thread's time */
	THREAD_RUNNING,
	THREAD_RUNNABLE,
	THREAD_SLEEPING,
	THREAD_UNINTERRUPTIBLE,
	THREAD_STOPPED, /* by a signal or a debugger */
	THREAD_BLOCKED, /* in one of the three states above */
	THREAD_OFF_CPU, /* blocked or runnable */
	THREAD_IDLE,	/* a kernel thread without work, or a dead one: that is no wait */
};

const char *thread_state_name(enum thread_state state);
/* Takes a letter of /proc/PID/stat or of ps. */
enum thread_state thread_state_of_letter(char letter);

static inline bool thread_state_is_wait(enum thread_state state)
{
	return state >= THREAD_RUNNABLE && state <= THREAD_OFF_CPU;
}

/*
 * `record --off-cpu` adds a dummy event of this name, and after it the events that only serve it.
 * Its samples are the recorder's own. One with a tid says that the thread was found in a state, at
 * the sample's ip unless that is 0. One with the tid 0 says that the recording was going on.
 */
#define OFF_CPU_MARK_EVENT "off-cpu"
/* Its `config1`, which the kernel ignores. A recording that was cut short has no names of events.
 */
#define OFF_CPU_MARK_CONFIG 0x6f66666370750001ULL

/* The raw payload of such a sample, in the recording's byte order. */
struct off_cpu_mark {
	uint32_t letter;     /* of the state */
	uint32_t kernel_tid; /* 0 if the recorder cannot know it */
	uint32_t reserved;
};

/* A member is NULL if the recording lacks that event. */
struct sched_events {
	const struct event *mark;
	const struct event *switch_out; /* sampled as a thread leaves the CPU */
	const struct event *wake, *wake_new, *runtime;
	bool has_switch_records;
	bool sees_next;	 /* every `switch_out` is sampled, with the thread that runs next */
	bool sees_waker; /* `wake` is sampled in the waker, and not on the CPU that it chose */

	struct tracepoint_formats formats;
	const struct tracepoint_field *prev_pid, *prev_state, *next_pid;
	const struct tracepoint_field *woken_pid, *new_pid, *runtime_pid, *runtime_ns;
};

/* The caller frees `events` even after a failure. */
MUST_CHECK struct error *sched_events_find(const struct recording_info *info,
					   struct sched_events *events);
void sched_events_free(struct sched_events *events);

struct sched_switch {
	uint32_t prev_tid, next_tid; /* kernel tids */
	char letter;		     /* of the state that the previous thread left in */
};

/* Returns false if `switch_out` has no payload, or this sample's is too short. */
bool sched_switch_read(const struct sched_events *events, struct bytes payload,
		       struct sched_switch *change);

/* Returns the OFF_CPU_MARK_EVENT, or NULL. */
const struct event *recording_off_cpu_mark(const struct recording_info *info);
/* Returns the event of `perf record --off-cpu`, or NULL. */
const struct event *recording_perfs_off_cpu(const struct recording_info *info);

/* perf gives the sums of that event made-up times from here on, so that they sort last. */
#define PERFS_OFF_CPU_SUM_TIME (UINT64_MAX << 32)
