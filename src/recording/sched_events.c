#include "recording/sched_events.h"

enum {
	FEATURE_SIMPLEPERF_META = 129,
	TASK_NOLOAD = 0x400, /* before Linux 4.14, it stands beside D in an idle kernel thread */
};

const char *thread_state_name(enum thread_state state)
{
	static const char *const names[] = {
		[THREAD_UNSTATED] = "N/A",
		[THREAD_RUNNING] = "running",
		[THREAD_RUNNABLE] = "waiting for a CPU",
		[THREAD_SLEEPING] = "sleeping",
		[THREAD_UNINTERRUPTIBLE] = "uninterruptible",
		[THREAD_STOPPED] = "stopped",
		[THREAD_BLOCKED] = "sleeping or uninterruptible",
		[THREAD_OFF_CPU] = "unknown",
		[THREAD_IDLE] = "idle",
	};

	return names[state];
}

enum thread_state thread_state_of_letter(char letter)
{
	switch (letter) {
	case 'R':
		return THREAD_RUNNABLE;
	case 'S':
		return THREAD_SLEEPING;
	case 'D':
		return THREAD_UNINTERRUPTIBLE;
	case 'T':
	case 't':
		return THREAD_STOPPED;
	default:
		return THREAD_IDLE;
	}
}

const struct event *recording_off_cpu_mark(const struct recording_info *info)
{
	vec_for_each(event, &info->events)
		if (event_is_software(*event, PERF_COUNT_SW_DUMMY) &&
		    (*event)->attr.config1 == OFF_CPU_MARK_CONFIG)
			return *event;
	return NULL;
}

const struct event *recording_perfs_off_cpu(const struct recording_info *info)
{
	vec_for_each(event, &info->events)
		if (event_is_perfs_off_cpu(*event))
			return *event;
	return NULL;
}

/* simpleperf --trace-offcpu stores no tracing data, and its last event is sched_switch. */
static const struct event *find_simpleperfs_switch(const struct recording_info *info)
{
	static const char setting[] = "trace_offcpu\0true";
	struct bytes meta = info->features[FEATURE_SIMPLEPERF_META];
	const struct event *found = NULL;

	if (!meta.size || !memmem(meta.data, meta.size, setting, sizeof(setting)))
		return NULL;
	vec_for_each(event, &info->events)
		if ((*event)->attr.type == PERF_TYPE_TRACEPOINT)
			found = *event;
	return found;
}

static const struct event *find_switch_out(const struct recording_info *info)
{
	const struct event *mark = recording_off_cpu_mark(info);
	size_t after_mark = mark ? mark->index + 1 : info->events.count;

	if (after_mark < info->events.count &&
	    info->events.items[after_mark]->attr.type == PERF_TYPE_TRACEPOINT)
		return info->events.items[after_mark];

	const struct event *found =
		recording_event_called(info, "sched:sched_switch") ?: find_simpleperfs_switch(info);

	vec_for_each(event, &info->events)
		if (!found && event_is_software(*event, PERF_COUNT_SW_CONTEXT_SWITCHES))
			found = *event;
	return found;
}

/* Finds a tracepoint that has every hit, and the field that names the thread that it is about. */
static const struct event *find_about_thread(const struct recording_info *info,
					     const struct sched_events *events, const char *name,
					     const struct tracepoint_field **pid)
{
	const struct event *event = recording_event_called(info, name);

	*pid = tracepoint_field_of(&events->formats, event, "pid");
	return *pid && event_has_every_hit(event) ? event : NULL;
}

struct error *sched_events_find(const struct recording_info *info, struct sched_events *events)
{
	const struct tracepoint_formats *formats = &events->formats;

	*events = (struct sched_events){ recording_off_cpu_mark(info), find_switch_out(info) };
	TRY(tracepoint_formats_parse(info, &events->formats));
	vec_for_each(event, &info->events)
		events->has_switch_records |= (*event)->attr.context_switch;

	events->prev_pid = tracepoint_field_of(formats, events->switch_out, "prev_pid");
	events->prev_state = tracepoint_field_of(formats, events->switch_out, "prev_state");
	events->next_pid = tracepoint_field_of(formats, events->switch_out, "next_pid");
	if (!events->prev_pid || !events->prev_state)
		events->next_pid = NULL;
	events->sees_next = events->next_pid && event_has_every_hit(events->switch_out);

	events->wake = find_about_thread(info, events, "sched:sched_waking", &events->woken_pid);
	events->sees_waker = events->wake;
	if (!events->wake)
		events->wake =
			find_about_thread(info, events, "sched:sched_wakeup", &events->woken_pid);
	events->wake_new =
		find_about_thread(info, events, "sched:sched_wakeup_new", &events->new_pid);
	events->runtime =
		find_about_thread(info, events, "sched:sched_stat_runtime", &events->runtime_pid);
	events->runtime_ns = tracepoint_field_of(formats, events->runtime, "runtime");
	if (!events->runtime_ns)
		events->runtime = NULL;
	return NULL;
}

void sched_events_free(struct sched_events *events)
{
	tracepoint_formats_free(&events->formats);
}

/* The lowest bit decides. In every kernel, the mark of a preemption is above these. */
static char letter_of_state(uint64_t state)
{
	if (state & TASK_NOLOAD && state & 2)
		return 'I';
	return "SDTtXZPIR"[__builtin_ctzll(state | 0x100)];
}

bool sched_switch_read(const struct sched_events *events, struct bytes payload,
		       struct sched_switch *change)
{
	uint64_t prev, state, next;

	if (!events->next_pid || !tracepoint_read_integer(events->prev_pid, payload, &prev) ||
	    !tracepoint_read_integer(events->prev_state, payload, &state) ||
	    !tracepoint_read_integer(events->next_pid, payload, &next))
		return false;
	*change = (struct sched_switch){ (uint32_t)prev, (uint32_t)next, letter_of_state(state) };
	return true;
}
