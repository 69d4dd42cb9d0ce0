/*
 * Where each thread's time went. This tracker finds the thread that a scheduler event is about, and
 * tells that thread's clock (thread_clock.h).
 *
 * A thread gets a clock only once a record of its own shows that it is being recorded. Others are
 * named in payloads too, but not all of their switches are seen.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/limits.h"
#include "recording/features.h"
#include "session/session.h"
#include "session/trackers/payload_threads.h"

struct waiting_thread {
	struct thread_clock clock;
	struct payload_thread *named; /* NULL until its kernel tid is known */
};

struct wait_tracker {
	struct tracker tracker;
	struct sched_events events;
	struct clock_ledger ledger;
	const struct event *cpu_event; /* the first whose samples show what runs */
	bool has_switches, tells_preemption;
	bool is_paused;

	struct payload_threads in_payloads;
	VEC(uint64_t) switched; /* the time of each CPU's last switch */
};

static struct wait_tracker *waits_of(const struct tracker *tracker)
{
	return container_of(tracker, struct wait_tracker, tracker);
}

/* Setting up. */

static bool samples_cpu_time(const struct event *event)
{
	uint64_t config = event->attr.config & PERF_HW_EVENT_MASK;

	if (event->attr.type == PERF_TYPE_HARDWARE)
		return config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_REF_CPU_CYCLES;
	return !event->is_derived && event_is_clock(event) && !event_is_perfs_off_cpu(event);
}

/* A hybrid CPU has an event of cycles for each kind of core. */
static bool is_cpu_event(const struct wait_tracker *waits, const struct event *event)
{
	const struct event *first = waits->cpu_event;

	return event == first ||
	       (first && samples_cpu_time(event) && attr_pmu_in_config(&event->attr) &&
		attr_pmu_in_config(&event->attr) != attr_pmu_in_config(&first->attr));
}

/* Switch records say whether the thread was preempted since Linux 4.17. */
static bool tells_preemption(const char *release)
{
	return !release || strverscmp(release, "4.17") >= 0;
}

static struct error *refuse(const struct wait_tracker *waits)
{
	const char *path = waits->tracker.info->path;

	if (waits->ledger.events[SPAN_WALL] && recording_perfs_off_cpu(waits->tracker.info))
		return error_new(ERROR_NOT_FOUND,
				 "%s: the samples of %s do not tell how long "
				 "threads ran; record with -F, or with -e cpu-clock",
				 path, waits->cpu_event->name);
	return error_new(ERROR_NOT_FOUND,
			 "%s has no context switches; record with `perfsym record --off-cpu` or "
			 "`perfsym sched record`",
			 path);
}

/* perf's own waits come with no switches, and then a CPU sample can only stand for its period. */
static struct error *start_beside_perfs_waits(struct wait_tracker *waits, bool *applies)
{
	const struct event *cpu = waits->cpu_event;

	*applies = cpu && waits->tracker.spans & SPAN_BIT(SPAN_WALL);
	if (!*applies)
		return NULL;
	TRY(tracker_span_event(&waits->tracker, SPAN_WALL, &waits->ledger.events[SPAN_WALL]));
	return event_is_clock(cpu) || (cpu->attr.freq && cpu->attr.sample_freq) ? NULL
										: refuse(waits);
}

static struct error *start_waits(struct tracker *tracker, const struct session_options *options,
				 bool *applies)
{
	struct wait_tracker *waits = waits_of(tracker);
	struct clock_ledger *ledger = &waits->ledger;
	const struct sched_events *events = &waits->events;
	unsigned spans = tracker->spans & (SPAN_BIT(SPAN_RUNTIME + 1) - 1);

	*applies = spans || recording_off_cpu_mark(tracker->info);
	if (!*applies)
		return NULL;
	ledger->tracker = tracker;
	vec_for_each(event, &tracker->info->events)
		if (!waits->cpu_event && samples_cpu_time(*event))
			waits->cpu_event = *event;
	if (recording_perfs_off_cpu(tracker->info) && !(spans & ~SPANS_OF_THREAD_TIME))
		return start_beside_perfs_waits(waits, applies);

	TRY(sched_events_find(tracker->info, &waits->events));
	waits->has_switches = events->has_switch_records || events->sees_next;
	if (!waits->has_switches)
		return refuse(waits);
	for (enum span_kind kind = SPAN_OFF_CPU; kind <= SPAN_RUNTIME; kind++)
		TRY(tracker_span_event(tracker, kind, &ledger->events[kind]));
	waits->tells_preemption = tells_preemption(tracker->info->release);
	ledger->has_cpu_samples = waits->cpu_event;
	ledger->has_runtime = events->runtime;
	ledger->has_every_wake =
		events->wake && !events->wake->attr.inherit && !events->wake->attr.enable_on_exec;
	ledger->needs_places = !options->resolve.ignores_code || options->filter.fields;
	ledger->splits_runtime = options->filter.times || options->filter.cpus;
	return NULL;
}

static void free_waits(struct tracker *tracker)
{
	struct wait_tracker *waits = waits_of(tracker);

	payload_threads_free(&waits->in_payloads);
	vec_free(&waits->switched);
	sched_events_free(&waits->events);
}

static bool tells_of_time(const struct tracker *tracker, const struct event *event)
{
	const struct wait_tracker *waits = waits_of(tracker);
	const struct sched_events *events = &waits->events;

	return event == events->mark || event == events->switch_out || event == events->wake ||
	       event == events->wake_new || event == events->runtime ||
	       (is_cpu_event(waits, event) && waits->ledger.events[SPAN_WALL]);
}

/* Finding threads. */

/* Finds the clock of a record's own thread. `kernel_tid` is 0 if the record does not give it. */
static struct error *find_own_clock(struct wait_tracker *waits, const struct tracked_record *record,
				    uint32_t kernel_tid, bool is_switching_in,
				    struct thread_clock **clock)
{
	struct payload_thread *named;
	struct waiting_thread *thread;

	TRY(tracker_thread(&waits->tracker, record, (void **)&thread));
	*clock = &thread->clock;
	thread_clock_see(&waits->ledger, *clock, record->context);
	if (!kernel_tid && !thread->named && !waits->ledger.is_in_namespace)
		kernel_tid = (uint32_t)record->context->thread->tid;
	if (!kernel_tid)
		return NULL;
	TRY(payload_threads_get(&waits->in_payloads, kernel_tid, &named));
	if (named->clock == *clock)
		return NULL;
	if (thread->named && thread->named->clock == *clock)
		payload_thread_forget(thread->named);
	thread->named = named;
	return payload_thread_bind(&waits->ledger, named, *clock, is_switching_in);
}

static void free_thread(void *state)
{
	struct waiting_thread *thread = state;

	if (thread->named && thread->named->clock == &thread->clock)
		thread->named->clock = NULL;
	thread_clock_free(&thread->clock);
}

/* Samples. */

static struct error *emit_idle_run(struct wait_tracker *waits, const struct clock_tick *tick,
				   bool is_idle)
{
	if (tick->cpu >= LIMIT_CPUS)
		return NULL;
	if (tick->cpu >= waits->switched.count)
		TRY(vec_resize(&waits->switched, tick->cpu + 1));

	uint64_t *switched = &waits->switched.items[tick->cpu];
	bool is_known = *switched && !tracker_has_gap(&waits->tracker, *switched, tick->time);
	uint64_t begin = is_known ? MIN(*switched, tick->time) : tick->time;

	*switched = tick->time;
	return is_idle ? tracker_emit_span(
				 &waits->tracker, tick->sample, waits->ledger.events[SPAN_RUN],
				 tick->time - begin,
				 &(struct span){ begin, tick->cpu, SPAN_RUN, THREAD_IDLE })
		       : NULL;
}

/* A thread that has been reaped has the tid -1 in its last switch. */
static struct error *take_leaving(struct wait_tracker *waits, const struct clock_tick *tick,
				  int32_t tid, const struct sched_switch *change)
{
	struct payload_thread *known = payload_threads_find(&waits->in_payloads, change->prev_tid);
	struct thread_clock *clock = known ? known->clock : NULL;

	waits->ledger.is_in_namespace |= tid >= 0 && (uint32_t)tid != change->prev_tid;
	if (unlikely(tid > 0 && (!clock || clock->context != tick->sample->context)))
		TRY(find_own_clock(waits, tick->sample, change->prev_tid, false, &clock));
	if (!clock)
		return NULL;
	TRY(thread_clock_switch_out(&waits->ledger, clock, tick,
				    thread_state_of_letter(change->letter)));
	if (known && (change->letter == 'X' || change->letter == 'Z'))
		payload_thread_forget(known);
	return NULL;
}

static struct error *take_switch(struct wait_tracker *waits, const struct clock_tick *tick,
				 const struct sample *sample)
{
	struct payload_thread *next;
	struct thread_clock *clock;
	struct sched_switch change;

	if (unlikely(!sched_switch_read(&waits->events, sample->raw, &change))) {
		if (sample->tid <= 0)
			return NULL;
		TRY(find_own_clock(waits, tick->sample, 0, false, &clock));
		return thread_clock_switch_out(&waits->ledger, clock, tick, THREAD_OFF_CPU);
	}
	if (waits->ledger.events[SPAN_RUN])
		TRY(emit_idle_run(waits, tick, !change.prev_tid));
	if (change.prev_tid)
		TRY(take_leaving(waits, tick, sample->tid, &change));
	if (!change.next_tid)
		return NULL;
	TRY(payload_threads_get(&waits->in_payloads, change.next_tid, &next));
	return payload_thread_switch_in(&waits->ledger, next, tick);
}

static struct error *take_wake(struct wait_tracker *waits, const struct clock_tick *tick,
			       const struct sample *sample, const struct tracepoint_field *pid)
{
	const struct clock_tick anonymous = { tick->time, tick->cpu };
	struct payload_thread *thread;
	uint64_t tid;

	if (!tracepoint_read_integer(pid, sample->raw, &tid) || !tid)
		return NULL;
	if (!waits->events.sees_waker && sample->tid <= 0)
		tick = &anonymous;
	TRY(payload_threads_get(&waits->in_payloads, (uint32_t)tid, &thread));
	return payload_thread_wake(&waits->ledger, thread, tick);
}

static struct error *take_runtime(struct wait_tracker *waits, const struct tracked_record *record,
				  const struct sample *sample)
{
	struct payload_thread *thread;
	struct thread_clock *clock;
	uint64_t tid, runtime;

	if (!tracepoint_read_integer(waits->events.runtime_pid, sample->raw, &tid) ||
	    !tracepoint_read_integer(waits->events.runtime_ns, sample->raw, &runtime))
		return NULL;
	TRY(payload_threads_get(&waits->in_payloads, (uint32_t)tid, &thread));
	*(thread->clock ? &thread->clock->runtime : &thread->runtime) += runtime;
	/* A thread that runs to the end of the recording has no other record of its own. */
	if (unlikely(!thread->clock) && thread->came && tid == (uint64_t)sample->tid &&
	    !waits->ledger.is_in_namespace)
		return find_own_clock(waits, record, (uint32_t)tid, false, &clock);
	return NULL;
}

/* A live source never ends, so what is open is passed on in pieces. */
static struct error *catch_up_all(struct wait_tracker *waits, uint64_t time)
{
	struct waiting_thread *thread;

	tracker_for_each_thread(thread, &waits->tracker)
		TRY(thread_clock_catch_up(&waits->ledger, &thread->clock, time));
	return NULL;
}

static struct error *take_mark(struct wait_tracker *waits, const struct clock_tick *tick,
			       const struct sample *sample)
{
	struct cursor mark =
		cursor_over(sample->raw.data, sample->raw.size, waits->tracker.info->is_swapped);
	enum thread_state state = thread_state_of_letter((char)cursor_u32(&mark));
	uint32_t kernel_tid = cursor_u32(&mark);
	struct thread_clock *clock;

	if (sample->tid <= 0)
		return waits->tracker.info->is_live ? catch_up_all(waits, tick->time) : NULL;
	waits->ledger.is_in_namespace |= !kernel_tid;
	TRY(find_own_clock(waits, tick->sample, kernel_tid, false, &clock));
	return thread_clock_find(&waits->ledger, clock, tick, state);
}

static struct error *take_cpu_sample(struct wait_tracker *waits, const struct clock_tick *tick,
				     const struct sample *sample)
{
	const struct event *event = tick->sample->record.event;
	bool is_clock = event_is_clock(event);
	struct thread_clock *clock;

	if (sample->tid <= 0)
		return NULL;
	if (!waits->has_switches)
		return tracker_emit_span(
			&waits->tracker, tick->sample, waits->ledger.events[SPAN_WALL],
			is_clock ? sample->period : NS_PER_SECOND / MAX(event->attr.sample_freq, 1),
			&(struct span){ tick->time, tick->cpu, SPAN_WALL, THREAD_RUNNING, true });
	TRY(find_own_clock(waits, tick->sample, 0, false, &clock));
	/* The time in a mode that is not sampled must not go to the next sample in the other. */
	return thread_clock_sample(
		&waits->ledger, clock, tick,
		is_clock && (event->attr.exclude_kernel || event->attr.exclude_user)
			? sample->period
			: 0);
}

static struct error *take_sample(struct tracker *tracker, const struct tracked_record *record,
				 const struct sample *sample, bool *is_replaced)
{
	struct wait_tracker *waits = waits_of(tracker);
	const struct sched_events *events = &waits->events;
	const struct event *event = record->record.event;
	const struct clock_tick *tick =
		&(struct clock_tick){ record->record.time, sample->cpu, record };

	*is_replaced = event == events->mark && (waits->is_paused || !sample->ip.value);
	if (unlikely(waits->is_paused))
		return NULL;
	waits->ledger.start = waits->ledger.start ?: tick->time;
	if (event == events->switch_out)
		return take_switch(waits, tick, sample);
	if (event == events->wake || event == events->wake_new)
		return take_wake(waits, tick, sample,
				 event == events->wake ? events->woken_pid : events->new_pid);
	if (event == events->runtime)
		return take_runtime(waits, record, sample);
	if (event != events->mark)
		return take_cpu_sample(waits, tick, sample);
	return take_mark(waits, tick, sample);
}

/* The side band. */

static struct error *take_fork(struct wait_tracker *waits, const struct record *record)
{
	struct payload_thread *earlier;
	struct task_record fork;

	if (!waits->ledger.is_in_namespace && record_decode_task(record, &fork) &&
	    (earlier = payload_threads_find(&waits->in_payloads, (uint32_t)fork.tid)))
		payload_thread_forget(earlier);
	return NULL;
}

/* A pause ends all that is known, as the end of the recording would. What follows begins anew. */
static struct error *take_pause_mark(struct wait_tracker *waits, const struct record *mark)
{
	waits->is_paused = mark->misc & MISC_PAUSE_BEGINS;
	waits->ledger.start = waits->ledger.resumed = mark->time;
	TRY(tracker_end_threads(&waits->tracker, mark->time));
	payload_threads_free(&waits->in_payloads);
	waits->switched.count = 0;
	return NULL;
}

static struct error *take_side_band(struct tracker *tracker, const struct tracked_record *record)
{
	struct wait_tracker *waits = waits_of(tracker);
	const struct record *told = &record->record;
	const struct clock_tick *tick =
		&(struct clock_tick){ told->time, record_sample_id(told).cpu };
	struct switch_record change = { 0 };
	struct thread_clock *clock;
	bool is_switch = told->type == RECORD_SWITCH || told->type == RECORD_SWITCH_CPU_WIDE;

	if (told->type == RECORD_FORK)
		return take_fork(waits, told);
	if (told->type == RECORD_LOST_SAMPLES)
		return record_is_pause_mark(told) ? take_pause_mark(waits, told) : NULL;
	if (!waits->has_switches || waits->is_paused || !tick->time ||
	    record->context->thread->tid <= 0 ||
	    (is_switch && !record_decode_switch(told, &change)) ||
	    (told->type == RECORD_COMM && !(told->misc & PERF_RECORD_MISC_COMM_EXEC)))
		return NULL;
	waits->ledger.start = waits->ledger.start ?: tick->time;
	TRY(find_own_clock(waits, record, 0, is_switch && !change.is_out, &clock));
	if (!is_switch)
		return thread_clock_catch_up(&waits->ledger, clock, tick->time);
	if (!change.is_out)
		return thread_clock_switch_in(&waits->ledger, clock, tick);
	return thread_clock_switch_out(&waits->ledger, clock, tick,
				       change.is_preempted	 ? THREAD_RUNNABLE
				       : waits->tells_preemption ? THREAD_BLOCKED
								 : THREAD_OFF_CPU);
}

static struct error *end_thread(struct tracker *tracker, void *state, uint64_t time)
{
	return thread_clock_stop(&waits_of(tracker)->ledger,
				 &((struct waiting_thread *)state)->clock, time);
}

static struct error *take_over_thread(struct wait_tracker *waits, const struct thread_clock *old,
				      uint32_t kernel_tid)
{
	const struct thread_name *name = old->context->thread;
	struct tracked_record place = { old->place.record };
	struct thread_clock *clock;

	if (name->life->end)
		return NULL;
	TRY(machine_context(waits->tracker.machine, name->pid, name->tid, &place.context));
	TRY(find_own_clock(waits, &place, kernel_tid, false, &clock));
	thread_clock_free(clock);
	*clock = *old;
	clock->context = thread_context_retain(place.context);
	clock->place = (struct tracked_record){ 0 };
	return old->place.context ? tracked_record_hold(&clock->place, &place) : NULL;
}

static struct error *take_over(struct tracker *tracker, const struct tracker *old_tracker)
{
	struct wait_tracker *waits = waits_of(tracker);
	const struct wait_tracker *old = waits_of(old_tracker);
	const struct waiting_thread *thread;

	waits->ledger.start = old->ledger.start;
	waits->ledger.is_in_namespace = old->ledger.is_in_namespace;
	tracker_for_each_thread(thread, old_tracker) TRY(
		take_over_thread(waits, &thread->clock, thread->named ? thread->named->tid : 0));
	return NULL;
}

/* perf opens an event once on each CPU that it records, at the least. */
static bool omits_cpus(const struct wait_tracker *waits)
{
	const struct recording_info *info = waits->tracker.info;
	struct cursor counts = feature_cursor(info, FEATURE_NRCPUS);

	cursor_u32(&counts);
	return info->tool_version && waits->events.switch_out &&
	       waits->events.switch_out->ids.count < cursor_u32(&counts);
}

static void warn_of_dropped_waits(const struct tracker *tracker, const struct notifier *notifier)
{
	const struct wait_tracker *waits = waits_of(tracker);

	tracker_warn_of_gaps(tracker, notifier, waits->ledger.across_gaps);
	if (waits->ledger.without_end)
		notify(notifier, NOTICE_WARNING,
		       "%s: dropped %" PRIu64 " wait%s whose switch in was not recorded%s",
		       tracker->info->path, waits->ledger.without_end,
		       waits->ledger.without_end == 1 ? "" : "s",
		       waits->events.has_switch_records ? "" : "; record with --switch-events");
	if (tracker->spans & (SPAN_BIT(SPAN_DELAY) | SPAN_BIT(SPAN_RUN)) && !waits->events.wake)
		notify(notifier, NOTICE_WARNING,
		       "%s has no wake-ups, so only the delays after a preemption are known; record with `sched record`",
		       tracker->info->path);
	if (tracker->spans && omits_cpus(waits))
		notify(notifier, NOTICE_WARNING,
		       "%s covers only some CPUs, so time on the others counts as waiting",
		       tracker->info->path);
}

const struct tracker_type wait_tracker = {
	.size = sizeof(struct wait_tracker),
	.thread_size = sizeof(struct waiting_thread),
	.start = start_waits,
	.free = free_waits,
	.wants_event = tells_of_time,
	.take_sample = take_sample,
	.record_types = TRACKED_TYPE(RECORD_SWITCH) | TRACKED_TYPE(RECORD_SWITCH_CPU_WIDE) |
			TRACKED_TYPE(RECORD_FORK) | TRACKED_TYPE(RECORD_EXIT) |
			TRACKED_TYPE(RECORD_COMM) | TRACKED_TYPE(RECORD_LOST_SAMPLES),
	.take_side_band = take_side_band,
	.end_thread = end_thread,
	.free_thread = free_thread,
	.take_over = take_over,
	.warn = warn_of_dropped_waits,
};
