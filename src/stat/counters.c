#include "stat/counters.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/event_filter.h"
#include "capture/open.h"
#include "capture/open_failure.h"
#include "capture/probe_gate.h"

enum {
	ATTACH_ATTEMPTS = 3,
	READ_ATTEMPTS = 100,
};

/* A group's events, as they are opened in one place. */
struct group_opening {
	size_t first, end;
	const size_t *first_counters; /* of each event */
	struct event_place place;
	uint32_t thread_index;
};

/* The set must have the CPU. */
static uint32_t cpu_index_in(const struct number_set *cpus, int32_t cpu)
{
	uint32_t index = 0;

	while (cpus->list.items[index] != cpu)
		index++;
	return index;
}

static bool find_counter(const struct stat_counters *counters, const struct group_opening *group,
			 size_t event, uint32_t *counter)
{
	const struct number_set *cpus = &counters->readings.events.items[event].cpus;
	const struct event_request *request = counters->plan.list.items[event].request;
	size_t index = group->thread_index;

	if (!request)
		return false;
	/* Such a request follows the threads from every CPU, and all that it counts is the first's.
	 */
	if (request->is_system_wide && is_any_cpu(cpus)) {
		*counter = (uint32_t)group->first_counters[event];
		return group->place.cpu != ANY_CPU;
	}
	if (!number_set_contains(cpus, group->place.cpu))
		return false;
	if (group->place.cpu != ANY_CPU)
		index = cpu_index_in(cpus, group->place.cpu);
	*counter = (uint32_t)(group->first_counters[event] + index);
	return true;
}

static struct error *explain(int errnum, const struct event_request *request, int32_t thread)
{
	struct perf_permissions permissions = perf_permissions_read();
	struct open_failure failure = { errnum, request->name, &request->attr, thread };

	return open_failure_explain(&failure, &permissions);
}

/* `leader` is the index that the group's first descriptor has, or will have. */
static struct error *open_site(struct stat_counters *counters, const struct group_opening *group,
			       size_t event, size_t site, size_t leader,
			       struct counter_descriptor descriptor)
{
	const struct stat_plan *plan = &counters->plan;
	struct event_request request = *plan->list.items[event].request;
	struct event_place place = group->place;
	bool leads = leader == counters->descriptors.count;

	descriptor.is_read_as_group = group->end - group->first > 1;
	descriptor.awaits_exec = leads && place.thread != ANY_THREAD &&
				 plan->target.kind == TARGET_COMMAND &&
				 !plan->options.starts_disabled;
	place.cgroup_fd = plan->list.items[event].cgroup_fd;
	request.attr.disabled = leads;
	request.attr.enable_on_exec = descriptor.awaits_exec;
	if (!request.chose_inherit)
		request.attr.inherit = !plan->options.capture.no_inherit;
	request.attr.inherit &= place.thread != ANY_THREAD && !request.probe;
	request.attr.read_format |= descriptor.is_read_as_group ? PERF_FORMAT_GROUP : 0;

	TRY(vec_reserve(&counters->descriptors, 1));
	descriptor.fd = event_request_open(&request, site, place,
					   leads ? -1 : counters->descriptors.items[leader].fd);
	if (descriptor.fd < 0)
		return errno == ESRCH ? NULL : explain(errno, &request, place.thread);
	counters->descriptors.items[counters->descriptors.count++] = descriptor;
	counters->descriptors.items[leader].group_size++;
	return event_filter_set(&request, descriptor.fd);
}

/* The first event that counts in the place leads there. A thread that has ended is left out. */
static struct error *open_group_at(struct stat_counters *counters,
				   const struct group_opening *group)
{
	size_t leader = counters->descriptors.count;
	uint32_t counter;

	for (size_t event = group->first; event < group->end; event++) {
		if (!find_counter(counters, group, event, &counter))
			continue;

		size_t sites = event_request_site_count(counters->plan.list.items[event].request);

		for (size_t site = 0; site < sites; site++) {
			if (group->end - group->first == 1)
				leader = counters->descriptors.count;
			TRY(open_site(counters, group, event, site, leader,
				      (struct counter_descriptor){ .counter = counter,
								   .has_times = site == 0 }));
		}
	}
	return NULL;
}

static struct error *open_group(struct stat_counters *counters, struct group_opening group)
{
	const struct resolved_target *target = &counters->plan.target;

	vec_for_each(cpu, &target->cpus.list) {
		group.place = (struct event_place){ ANY_THREAD, *cpu };
		TRY(open_group_at(counters, &group));
	}
	for (; target->kind != TARGET_CPUS && group.thread_index < target->threads.list.count;
	     group.thread_index++) {
		group.place = (struct event_place){ target->threads.list.items[group.thread_index],
						    ANY_CPU };
		TRY(open_group_at(counters, &group));
	}
	return NULL;
}

/* A probe is never inherited. It follows new threads through a gate, which tells none apart. */
static struct error *gate_probes(struct stat_plan *plan)
{
	const struct stat_options *options = &plan->options;

	if (plan->target.kind == TARGET_CPUS || options->capture.no_inherit ||
	    options->places == PLACE_THREAD)
		return NULL;
	return probe_gate_install(&plan->events, &plan->target.threads,
				  plan->target.kind == TARGET_COMMAND);
}

static struct error *open_descriptors(struct stat_counters *counters)
{
	const struct stat_readings *readings = &counters->readings;
	size_t count = readings->events.count;
	AUTO_FREE size_t *first_counters = TRY_ALLOC(calloc(count + 1, sizeof(*first_counters)));

	TRY(gate_probes(&counters->plan));
	for (size_t i = readings->counters.count; i-- > 0;)
		first_counters[readings->counters.items[i].event] = i;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && readings->events.items[end].leader == first)
			end++;
		TRY(open_group(counters, (struct group_opening){ first, end, first_counters }));
	}
	return NULL;
}

static void close_descriptors(struct stat_counters *counters)
{
	/* Backwards, since the members of a leader that is closed would start by themselves. */
	while (counters->descriptors.count)
		close(counters->descriptors.items[--counters->descriptors.count].fd);
}

static struct error *list_threads(struct stat_counters *counters)
{
	const struct stat_options *options = &counters->plan.options;

	counters->readings.threads.count = 0;
	vec_for_each(id, &counters->plan.target.threads.list) {
		struct counted_thread thread = { *id };
		struct kernel_setting name;

		if ((options->places == PLACE_THREAD || options->is_stored) &&
		    kernel_setting_read(&name, NULL, "/proc/%d/comm", *id))
			memcpy(thread.name, name.text, strnlen(name.text, sizeof(thread.name) - 1));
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
		close_descriptors(counters);
		if (!plan->target.threads.list.count)
			break;
		TRY(list_threads(counters));
		TRY(list_counters(&counters->readings));
		TRY(open_descriptors(counters));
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
	close_descriptors(counters);
	vec_free(&counters->descriptors);
	stat_readings_free(&counters->readings);
	stat_plan_free(&counters->plan);
}

void stat_counters_let_go(struct stat_counters *counters)
{
	if (counters->plan.target.kind == TARGET_COMMAND)
		close_descriptors(counters);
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
	return open_descriptors(counters);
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

/* While a thread is being started or ended, its copy of a group may be incomplete. */
static bool read_words(int fd, uint64_t *words, size_t count)
{
	ssize_t size;

	for (unsigned attempt = 0; (size = read(fd, words, count * sizeof(*words))) < 0 &&
				   errno == ECHILD && attempt < READ_ATTEMPTS;
	     attempt++)
		sched_yield();
	return size == (ssize_t)(count * sizeof(*words));
}

/* The kernel gives a value or the group's size, the two times, and then a group's values. */
static void read_group(struct stat_counters *counters, struct counter_descriptor *leader,
		       uint64_t *words)
{
	bool is_group = leader->is_read_as_group;
	bool is_read = read_words(leader->fd, words, 3 + (is_group ? leader->group_size : 0));

	for (size_t i = 0; i < leader->group_size; i++) {
		struct counter_descriptor *descriptor = &leader[i];
		struct stat_counter *counter =
			&counters->readings.counters.items[descriptor->counter];
		struct counter_reading now = { words[is_group ? 3 + i : 0], words[1], words[2] };

		counter->is_unreadable |= !is_read;
		if (!is_read)
			continue;
		counter->reading.value += now.value - descriptor->last.value;
		if (descriptor->has_times) {
			counter->reading.enabled += now.enabled - descriptor->last.enabled;
			counter->reading.running += now.running - descriptor->last.running;
		}
		descriptor->last = now;
	}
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
		counter->reading = (struct counter_reading){ value, times.elapsed, times.elapsed };
		counter->is_unreadable = tool != TOOL_DURATION && !readings->has_cpu_times;
	}
}

struct error *stat_counters_read(struct stat_counters *counters)
{
	AUTO_FREE uint64_t *words =
		TRY_ALLOC(calloc(3 + counters->descriptors.count, sizeof(*words)));

	update_elapsed(counters, counters->on_since);
	vec_for_each(counter, &counters->readings.counters)
		counter->is_unreadable = false;
	vec_for_each(descriptor, &counters->descriptors)
		if (descriptor->group_size)
			read_group(counters, descriptor, words);
	read_tool_events(&counters->readings);
	return NULL;
}

void stat_counters_add_usage(struct stat_counters *counters, uint64_t user, uint64_t system)
{
	struct stat_readings *readings = &counters->readings;

	if (counters->plan.target.kind != TARGET_COMMAND)
		return;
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
