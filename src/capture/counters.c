#include "capture/counters.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/event_filter.h"
#include "capture/open_failure.h"

#define RING_SIZE (1 * MIB)
#define BUSY_RING_SIZE (8 * MIB)
#define RING_SIZE_WITH_WHOLE_STACKS (32 * MIB)
#define ALL_RINGS_SIZE (256 * MIB)
#define GROUP_ATTEMPTS 10
#define MAX_READING_SIZE (16 * KIB) /* the kernel's limit */

static struct error *add_events(const struct capture_plan *plan, struct recording_info *info)
{
	const struct event *leader = NULL;

	vec_for_each(request, &plan->events.requests) {
		struct event *event;

		TRY(recording_add_event(info, &request->attr, request->name, &event));
		if (!request->is_member)
			leader = event;
		event->leader = leader;
	}
	return NULL;
}

static int leader_fd(const struct cpu_counters *cpu, size_t first, const struct event *event)
{
	for (size_t i = cpu->counters.count; event != event->leader && i > first; i--)
		if (cpu->counters.items[i - 1].event == event->leader)
			return cpu->counters.items[i - 1].fd;
	return -1;
}

static struct error *add_counter(struct recording_info *info, const struct event_request *request,
				 struct event *event, int fd, struct cpu_counters *cpu)
{
	uint64_t id;

	cpu->counters.items[cpu->counters.count++] = (struct counter_fd){ fd, event };
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
		return error_system(errno, "cannot identify %s", event->name);
	TRY(recording_add_event_id(info, event, id));
	return event_filter_set(request, fd);
}

/* Opens the events that belong in this place. A thread that has just ended is left out. */
static struct error *try_place(const struct capture_plan *plan, struct recording_info *info,
			       const struct number_set *event_cpus, struct event_place place,
			       struct cpu_counters *cpu, bool *is_torn)
{
	size_t first = cpu->counters.count;

	for (size_t i = 0; i < info->events.count; i++) {
		struct event *event = info->events.items[i];
		const struct event_request *request = &plan->events.requests.items[i];
		size_t sites = event_request_site_count(request);

		if (capture_plan_is_of_cpus(plan, request) != (place.thread == ANY_THREAD) ||
		    !number_set_contains(&event_cpus[i], place.cpu) ||
		    !number_set_contains(&event_cpus[event->leader->index], place.cpu))
			continue;
		place.cgroup_fd = capture_plan_cgroup_fd(plan, event->leader->index);
		TRY(vec_reserve(&cpu->counters, sites));
		for (size_t site = 0; site < sites; site++) {
			int fd = event_request_open(request, site, place,
						    leader_fd(cpu, first, event));

			*is_torn = fd < 0 && (errno == EINVAL || errno == ENODEV) &&
				   request->is_member;
			if (fd < 0 && errno == ESRCH)
				return NULL;
			if (fd < 0)
				return open_failure_error((struct open_failure){
					errno, event->name, &event->attr, place.thread });
			TRY(add_counter(info, request, event, fd, cpu));
		}
	}
	return NULL;
}

/* If a running thread forks or ends while its group is half open, the next member is refused. */
static struct error *open_place(const struct capture_plan *plan, struct recording_info *info,
				const struct number_set *event_cpus, struct event_place place,
				struct cpu_counters *cpu)
{
	size_t first = cpu->counters.count;

	for (unsigned attempt = 1;; attempt++) {
		bool is_torn = false;
		struct error *error = try_place(plan, info, event_cpus, place, cpu, &is_torn);

		if (!is_torn || plan->target.kind != TARGET_THREADS || attempt == GROUP_ATTEMPTS)
			return error;
		error_free(error);
		while (cpu->counters.count > first)
			close(cpu->counters.items[--cpu->counters.count].fd);
	}
}

struct cpus_by_event {
	VEC(struct number_set) list;
};

static void cpus_by_event_free(struct cpus_by_event *cpus)
{
	vec_for_each(numbers, &cpus->list)
		vec_free(numbers);
	vec_free(cpus);
}

static struct error *open_all(const struct capture_plan *plan, struct recording_info *info,
			      struct counter_set *counters)
{
	AUTO(cpus_by_event_free) struct cpus_by_event cpus = { 0 };
	const struct number_set *online = &plan->target.online_cpus;

	TRY(vec_resize(&cpus.list, plan->events.requests.count));
	for (size_t i = 0; i < cpus.list.count; i++)
		TRY(capture_plan_cpus(plan, &plan->events.requests.items[i], &cpus.list.items[i]));

	TRY(vec_resize(&counters->cpus, online->list.count));
	vec_for_each(thread, &plan->target.threads.list)
		for (size_t i = 0; i < online->list.count; i++)
			TRY(open_place(plan, info, cpus.list.items,
				       (struct event_place){ *thread, online->list.items[i] },
				       &counters->cpus.items[i]));
	for (size_t i = 0; i < online->list.count; i++) {
		struct cpu_counters *cpu = &counters->cpus.items[i];

		cpu->of_target = cpu->counters.count;
		if (plan->target.kind != TARGET_CPUS)
			TRY(open_place(plan, info, cpus.list.items,
				       (struct event_place){ ANY_THREAD, online->list.items[i] },
				       cpu));
	}
	return counters->tracking_event->ids.count
		       ? NULL
		       : error_new(ERROR_NOT_FOUND, "the threads to sample have already ended");
}

/* Maps every ring or none. Returns 0 or an errno. */
static int map_rings(struct counter_set *counters, size_t pages)
{
	vec_for_each(cpu, &counters->cpus) {
		if (!cpu->counters.count || ring_map(&cpu->ring, cpu->counters.items[0].fd, pages))
			continue;

		int errnum = errno;

		vec_for_each(mapped, &counters->cpus)
			ring_unmap(&mapped->ring);
		return errnum;
	}
	return 0;
}

/* Unless the user chose a size, takes a generous one or the most that may be locked. */
static struct error *make_rings(const struct capture_plan *plan,
				const struct capture_options *options, struct counter_set *counters)
{
	/* Tracepoints and switches come in bursts. */
	bool is_busy = plan->copies_stacks || options->off_cpu || capture_plan_traces(plan);
	size_t size = plan->copies_whole_stacks ? RING_SIZE_WITH_WHOLE_STACKS
		      : is_busy			? BUSY_RING_SIZE
						: RING_SIZE;
	size_t share = MIN(size, ALL_RINGS_SIZE / counters->cpus.count) / (size_t)getpagesize();
	size_t pages = 1;
	int errnum;

	/* The user's size is a least one, and our share of the total is a most. */
	while (options->ring_pages ? pages < options->ring_pages : 2 * pages <= share)
		pages *= 2;
	while ((errnum = map_rings(counters, pages)) && !options->ring_pages && pages > 1)
		pages /= 2;
	if (errnum)
		return ring_failure_explain(errnum, pages, counters->cpus.count);
	notify(options->notifier, NOTICE_DETAIL, "ring buffers have %zu pages each", pages);
	counters->ring_size = pages * (size_t)getpagesize();

	vec_for_each(cpu, &counters->cpus)
		for (size_t i = 1; i < cpu->counters.count; i++)
			if (ioctl(cpu->counters.items[i].fd, PERF_EVENT_IOC_SET_OUTPUT,
				  cpu->counters.items[0].fd) != 0)
				return error_system(errno, "%s cannot share a ring buffer",
						    cpu->counters.items[i].event->name);
	return NULL;
}

struct error *counter_set_open(const struct capture_plan *plan,
			       const struct capture_options *options, struct recording_info *info,
			       struct counter_set *counters)
{
	TRY(add_events(plan, info));
	counters->tracking_event = info->events.items[plan->tracking_event];
	TRY(open_all(plan, info, counters));
	return make_rings(plan, options, counters);
}

void counter_set_close(struct counter_set *counters)
{
	vec_for_each(cpu, &counters->cpus) {
		ring_unmap(&cpu->ring);
		vec_for_each(counter, &cpu->counters)
			close(counter->fd);
		vec_free(&cpu->counters);
	}
	vec_free(&counters->cpus);
}

static bool is_chosen(const struct counter_set *counters, const struct event *event,
		      struct counter_choice choice)
{
	if (event != event->leader || (choice.spares_exec && event->attr.enable_on_exec))
		return false;
	if (choice.only)
		return event == choice.only->leader;
	return !choice.spares_tracking || event != counters->tracking_event;
}

struct error *counter_set_switch(const struct counter_set *counters, struct counter_choice choice,
				 bool enables)
{
	unsigned long request = enables ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	vec_for_each(cpu, &counters->cpus)
		vec_for_each(counter, &cpu->counters)
			if (is_chosen(counters, counter->event, choice) &&
			    ioctl(counter->fd, request, 0) != 0)
				return error_system(errno, "cannot start or stop %s",
						    counter->event->name);
	return NULL;
}

const struct counter_fd *cpu_counter_to_poll(const struct cpu_counters *cpu)
{
	return cpu->ended < cpu->of_target ? &cpu->counters.items[cpu->ended] : NULL;
}

void cpu_counters_skip_ended(struct cpu_counters *cpu)
{
	for (const struct counter_fd *counter; (counter = cpu_counter_to_poll(cpu)); cpu->ended++) {
		struct pollfd polled = { counter->fd };

		if (poll(&polled, 1, 0) != 1)
			break;
	}
}

/*
 * A reading is VALUE [TIMES] ID [LOST]. That of a group is COUNT [TIMES], and then VALUE ID [LOST]
 * for each of its events.
 */
static struct counter_reading read_counter(const struct counter_fd *counter)
{
	uint64_t format = counter->event->attr.read_format;
	uint64_t words[MAX_READING_SIZE / sizeof(uint64_t)], id;
	ssize_t size = read(counter->fd, words, sizeof(words));
	size_t after_id = format & PERF_FORMAT_LOST ? 1 : 0, stride = 2 + after_id;

	if (size < 0 || ioctl(counter->fd, PERF_EVENT_IOC_ID, &id) != 0)
		return (struct counter_reading){ 0 };
	for (size_t end = (size_t)size / sizeof(*words); end >= stride; end -= stride)
		if (words[end - 1 - after_id] == id)
			return (struct counter_reading){
				words[format & PERF_FORMAT_GROUP ? end - stride : 0],
				after_id ? words[end - 1] : 0
			};
	return (struct counter_reading){ 0 };
}

uint64_t cpu_counters_take_lost(struct cpu_counters *cpu)
{
	uint64_t lost = 0;

	if (!cpu->ring.was_full)
		return 0;
	vec_for_each(counter, &cpu->counters)
		lost += read_counter(counter).lost;
	/* What has been written meanwhile may begin with the kernel's own report. */
	if (!ring_is_drained(&cpu->ring))
		return 0;
	cpu->ring.was_full = false;
	lost -= MIN(lost, cpu->lost);
	cpu->lost += lost;
	cpu->lost_early += lost;
	return lost;
}

uint64_t cpu_counters_see_lost(struct cpu_counters *cpu, uint64_t count)
{
	uint64_t known = MIN(count, cpu->lost_early);

	cpu->lost_early -= known;
	cpu->lost += count - known;
	return count - known;
}

struct counter_reading counter_set_read(const struct counter_set *counters,
					const struct event *event)
{
	struct counter_reading sum = { 0 };

	vec_for_each(cpu, &counters->cpus) {
		vec_for_each(counter, &cpu->counters) {
			if (counter->event != event)
				continue;

			struct counter_reading one = read_counter(counter);

			sum.count += one.count;
			sum.lost += one.lost;
		}
	}
	return sum;
}
