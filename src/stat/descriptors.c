#include "stat/descriptors.h"

#include <errno.h>
#include <unistd.h>

#include "capture/event_filter.h"
#include "capture/open.h"
#include "capture/open_failure.h"
#include "capture/probe_gate.h"
#include "capture/probe_relay.h"

enum {
	GROUP_ATTEMPTS = 10,
	READ_ATTEMPTS = 100,
	READ_PAUSE_MICROSECONDS = 1000,
};

/* A group's events, as they are opened in one place. */
struct group_opening {
	size_t first, end;
	const size_t *first_counters; /* of each event */
	struct event_place place;
	uint32_t thread_index;
	bool may_tear, is_torn; /* see open_group_in_thread() */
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

/* `leader` is the index that the group's first descriptor has, or will have. */
static struct error *open_site(struct stat_counters *counters, struct group_opening *group,
			       size_t event, size_t site, size_t leader,
			       struct counter_descriptor descriptor)
{
	const struct stat_plan *plan = &counters->plan;
	struct event_request request = *plan->list.items[event].request;
	struct event_place place = group->place;
	bool leads = leader == counters->descriptors.count;

	descriptor.relayed = event_request_is_relayed(&request) ? request.probe : NULL;
	descriptor.cpu = place.cpu;
	descriptor.is_read_as_group = group->end - group->first > 1;
	descriptor.awaits_exec = leads && place.thread != ANY_THREAD &&
				 plan->target.kind == TARGET_COMMAND &&
				 !plan->options.capture.starts_disabled;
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
	group->is_torn |= descriptor.fd < 0 && (errno == EINVAL || errno == ENODEV) && !leads &&
			  group->may_tear;
	if (descriptor.fd < 0 && (errno == ESRCH || group->is_torn))
		return NULL;
	if (descriptor.fd < 0)
		return open_failure_error(
			(struct open_failure){ errno, request.name, &request.attr, place.thread });
	counters->descriptors.items[counters->descriptors.count++] = descriptor;
	counters->descriptors.items[leader].group_size++;
	return event_filter_set(&request, descriptor.fd);
}

/* The first event that counts in the place leads there. A thread that has ended is left out. */
static struct error *open_group_at(struct stat_counters *counters, struct group_opening *group)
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

/* It goes backwards, since the members of a leader that is closed would start by themselves. */
void descriptors_close(struct stat_counters *counters, size_t kept)
{
	while (counters->descriptors.count > kept)
		close(counters->descriptors.items[--counters->descriptors.count].fd);
}

/*
 * A running thread may end, or start another, while its group is half open. The kernel then refuses
 * the next member, or else refuses to read the group for as long as the new thread lives.
 */
static struct error *open_group_in_thread(struct stat_counters *counters,
					  struct group_opening group)
{
	size_t leader = counters->descriptors.count;

	for (unsigned attempt = 1;; attempt++) {
		group.may_tear =
			counters->plan.target.kind == TARGET_THREADS && attempt < GROUP_ATTEMPTS;
		group.is_torn = false;
		TRY(open_group_at(counters, &group));

		size_t count = counters->descriptors.count - leader;

		if (group.may_tear && count > 1) {
			AUTO_FREE uint64_t *words = TRY_ALLOC(calloc(3 + count, sizeof(*words)));

			group.is_torn |= read(counters->descriptors.items[leader].fd, words,
					      (3 + count) * sizeof(*words)) < 0 &&
					 errno == ECHILD;
		}
		if (!group.is_torn)
			return NULL;
		descriptors_close(counters, leader);
	}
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
		TRY(open_group_in_thread(counters, group));
	}
	return NULL;
}

/* A probe is never inherited. It follows new threads through a gate, which tells none apart. */
static struct error *gate_probes(struct stat_plan *plan)
{
	const struct stat_options *options = &plan->options;
	bool is_of_cpus = plan->target.kind == TARGET_CPUS;
	bool inherits = !options->capture.no_inherit;

	/* A relay serves one descriptor on each CPU, and a thread's own descriptor needs none. */
	if (options->places == PLACE_THREAD || options->each_cgroup)
		return NULL;
	if (!is_of_cpus)
		TRY(probe_gate_add(&plan->events, &plan->target, inherits));
	return is_of_cpus || inherits ? probe_relay_install(&plan->events, &plan->target) : NULL;
}

struct error *descriptors_open(struct stat_counters *counters)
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

/* While a thread is being started or ended, its copy of a group may be incomplete. */
static bool read_words(int fd, uint64_t *words, size_t count)
{
	ssize_t size;

	for (unsigned attempt = 0; (size = read(fd, words, count * sizeof(*words))) < 0 &&
				   errno == ECHILD && attempt < READ_ATTEMPTS;
	     attempt++)
		usleep(READ_PAUSE_MICROSECONDS);
	return size == (ssize_t)(count * sizeof(*words));
}

/* The kernel gives a value or the group's size, the two times, and then a group's values. */
static void read_group(struct stat_counters *counters, struct counter_descriptor *leader,
		       uint64_t *words)
{
	bool is_group = leader->is_read_as_group;
	bool is_read = read_words(leader->fd, words, 3 + (is_group ? leader->group_size : 0));

	if (leader->relayed)
		is_read &= probe_relay_count(leader->relayed, leader->cpu, &words[0]);
	for (size_t i = 0; i < leader->group_size; i++) {
		struct counter_descriptor *descriptor = &leader[i];
		struct stat_counter *counter =
			&counters->readings.counters.items[descriptor->counter];
		struct stat_reading now = { words[is_group ? 3 + i : 0], words[1], words[2] };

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

struct error *descriptors_read(struct stat_counters *counters)
{
	AUTO_FREE uint64_t *words =
		TRY_ALLOC(calloc(3 + counters->descriptors.count, sizeof(*words)));

	vec_for_each(counter, &counters->readings.counters)
		counter->is_unreadable = false;
	vec_for_each(descriptor, &counters->descriptors)
		if (descriptor->group_size)
			read_group(counters, descriptor, words);
	return NULL;
}
