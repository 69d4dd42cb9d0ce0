#include "stat/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "stat/descriptors.h"

enum {
	ATTACH_ATTEMPTS = 3,
};

static struct error *list_threads(struct stat_counters *counters)
{
	const struct stat_options *options = &counters->plan.options;

	counters->readings.threads.count = 0;
	vec_for_each(id, &counters->plan.target.threads.list) {
		struct counted_thread thread = { *id };
		struct kernel_setting comm;
		const char *name = "";

		if (options->command && *id == options->capture.target.command_pid)
			name = path_base_name(options->command);
		else if ((options->places == PLACE_THREAD || options->is_stored) &&
			 kernel_setting_read(&comm, NULL, "/proc/%d/comm", *id))
			name = comm.text;
		memcpy(thread.name, name, strnlen(name, sizeof(thread.name) - 1));
		TRY(vec_push(&counters->readings.threads, thread));
	}
	return NULL;
}

static struct error *list_counters(struct stat_readings *readings)
{
	readings->counters.count = 0;
	for (uint32_t i = 0; i < readings->events.count; i++) {
		const struct counted_event *event = &readings->events.items[i];
		size_t threads =
			is_any_cpu(&event->cpus) && !event->tool ? readings->threads.count : 1;

		for (uint32_t thread = 0; event->is_supported && thread < threads; thread++)
			vec_for_each(cpu, &event->cpus.list)
				TRY(vec_push(&readings->counters,
					     (struct stat_counter){ i, thread, *cpu }));
	}
	return NULL;
}

/* Takes the target's threads anew, if it has gained any. */
static struct error *look_for_new_threads(struct stat_plan *plan, bool *has_new)
{
	AUTO(resolved_target_free) struct resolved_target now = { 0 };
	struct error *error = target_resolve(&plan->options.capture.target, &now);

	*has_new = false;
	if (error)
		return error_tolerate(error);
	vec_for_each(thread, &now.threads.list)
		*has_new |= !number_set_contains(&plan->target.threads, *thread);
	if (*has_new) {
		struct number_set earlier = plan->target.threads;

		plan->target.threads = now.threads;
		now.threads = earlier;
	}
	return NULL;
}

/*
 * A thread that starts while the counters are being opened may or may not have inherited them, and
 * to give it its own could count it twice. So all is done again.
 */
static struct error *attach(struct stat_counters *counters)
{
	struct stat_plan *plan = &counters->plan;
	bool is_open_again = true;

	for (unsigned attempt = 1; is_open_again; attempt++) {
		descriptors_close(counters, 0);
		if (!plan->target.threads.list.count)
			break;
		TRY(list_threads(counters));
		TRY(list_counters(&counters->readings));
		TRY(descriptors_open(counters));
		is_open_again = false;
		if (capture_target_is_of_threads(&plan->options.capture.target) &&
		    attempt < ATTACH_ATTEMPTS)
			TRY(look_for_new_threads(plan, &is_open_again));
	}
	if (!plan->target.threads.list.count || stat_counters_target_has_ended(counters))
		return error_new(ERROR_NOT_FOUND, "the threads to count have already ended");
	return NULL;
}

struct error *stat_counters_open(const struct stat_options *options, struct stat_counters *counters)
{
	*counters = (struct stat_counters){ 0 };
	TRY(stat_plan_make(options, &counters->plan, &counters->readings));
	return attach(counters);
}

void stat_counters_close(struct stat_counters *counters)
{
	descriptors_close(counters, 0);
	vec_free(&counters->descriptors);
	stat_readings_free(&counters->readings);
	stat_plan_free(&counters->plan);
}

void stat_counters_let_go(struct stat_counters *counters)
{
	if (counters->plan.target.kind != TARGET_COMMAND)
		return;
	descriptors_close(counters, 0);
	probe_set_close(&counters->plan.events.probes, 0);
}

struct error *stat_counters_follow(struct stat_counters *counters, int32_t command_pid)
{
	struct stat_readings *readings = &counters->readings;

	if (counters->plan.target.kind != TARGET_COMMAND)
		return NULL;
	counters->plan.target.threads.list.items[0] = command_pid;
	readings->has_cpu_times = false;
	vec_for_each(counter, &readings->counters)
		if (readings->events.items[counter->event].measure.is_snapshot)
			counter->reading.value = 0;
	return descriptors_open(counters);
}

static void update_elapsed(struct stat_counters *counters, bool is_on)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (counters->on_since)
		counters->readings.times.elapsed += now - counters->on_since;
	counters->on_since = is_on ? now : 0;
}

static const struct counted_event *event_of(const struct stat_counters *counters,
					    const struct counter_descriptor *descriptor)
{
	const struct stat_readings *readings = &counters->readings;

	return &readings->events.items[readings->counters.items[descriptor->counter].event];
}

struct error *stat_counters_switch(struct stat_counters *counters, const char *event, bool is_on)
{
	bool is_known = !event;

	if (!is_on && !event)
		update_elapsed(counters, false);
	vec_for_each(descriptor, &counters->descriptors) {
		const char *name = event_of(counters, descriptor)->name;
		bool is_left_to_exec = descriptor->awaits_exec && is_on;

		if (event ? !event_name_means(event, name) : !descriptor->group_size)
			continue;
		is_known = true;
		descriptor->awaits_exec = false;
		if (!is_left_to_exec &&
		    ioctl(descriptor->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			  0) != 0)
			return error_system(errno, "cannot start or stop %s", name);
	}
	if (!is_known)
		notify(counters->plan.options.capture.notifier, NOTICE_WARNING,
		       "there is no event '%s' to start or stop", event);
	else if (is_on)
		update_elapsed(counters, true);
	return NULL;
}

static void read_tool_events(struct stat_readings *readings)
{
	const struct run_times times = readings->times;

	vec_for_each(counter, &readings->counters) {
		enum tool_event tool = readings->events.items[counter->event].tool;
		uint64_t value = tool == TOOL_DURATION	  ? times.elapsed
				 : tool == TOOL_USER_TIME ? times.user
							  : times.system;

		if (!tool)
			continue;
		counter->reading = (struct stat_reading){ value, times.elapsed, times.elapsed };
		counter->is_unreadable = tool != TOOL_DURATION && !readings->has_cpu_times;
	}
}

struct error *stat_counters_read(struct stat_counters *counters)
{
	update_elapsed(counters, counters->on_since);
	TRY(descriptors_read(counters));
	read_tool_events(&counters->readings);
	return NULL;
}

void stat_counters_add_usage(struct stat_counters *counters, uint64_t user, uint64_t system)
{
	struct stat_readings *readings = &counters->readings;

	readings->times.user += user;
	readings->times.system += system;
	readings->has_cpu_times = true;
	read_tool_events(readings);
}

/* A main thread that has ended stays a zombie for as long as its process has other threads. */
static bool is_alive(int32_t thread, bool stands_for_process)
{
	struct kernel_setting status;

	if (!kernel_setting_read(&status, NULL, "/proc/%d/stat", thread))
		return errno != ENOENT && errno != ESRCH;

	struct slice fields = slice_of(strrchr(status.text, ')') ?: ""), state = { 0 },
		     threads = { 0 };

	slice_skip(&fields, ") ");
	scan_word(&fields, &state);
	for (int field = 4; field <= 20; field++)
		scan_word(&fields, &threads);
	return !slice_is_among(state, "Z X") || (stands_for_process && !slice_is(threads, "1"));
}

bool stat_counters_target_has_ended(struct stat_counters *counters)
{
	const struct capture_target *wanted = &counters->plan.options.capture.target;
	const struct number_set *threads = &counters->plan.target.threads;

	if (!capture_target_is_of_threads(wanted))
		return false;
	while (counters->ended_threads < threads->list.count &&
	       !is_alive(threads->list.items[counters->ended_threads],
			 wanted->pids || wanted->user))
		counters->ended_threads++;
	return counters->ended_threads == threads->list.count;
}
