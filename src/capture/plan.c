#include "capture/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "capture/event_filter.h"
#include "capture/negotiate.h"
#include "capture/off_cpu_events.h"
#include "capture/open_failure.h"
#include "capture/probe_gate.h"
#include "capture/probe_relay.h"
#include "capture/sample_fields.h"
#include "capture/settings.h"
#include "capture/silence.h"

enum {
	LEAST_SAMPLES_IN_RING = 8,
};

/* Returns the settings that all events must share, since they share the ring buffers. */
static struct perf_event_attr common_settings(const struct capture_options *options,
					      const struct capture_plan *plan)
{
	struct perf_event_attr common = {
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST,
	};

	if (!perf_event_is_known(common))
		common.read_format = PERF_FORMAT_ID;
	if (options->sample_cpu || options->off_cpu || options->target.cpus ||
	    plan->target.kind == TARGET_CPUS || capture_plan_traces(plan))
		common.sample_type |= PERF_SAMPLE_CPU;
	if (options->all_cgroups)
		common.sample_type |= PERF_SAMPLE_CGROUP;
	if (plan->events.requests.count > 1)
		common.sample_type |= PERF_SAMPLE_IDENTIFIER;
	return common;
}

static void set_scope(const struct capture_options *options, const struct capture_plan *plan,
		      struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;

	attr->size = sizeof(*attr);
	attr->sample_id_all = attr->use_clockid = true;
	attr->clockid = plan->clock.id;
	attr->inherit = (request->chose_inherit ? attr->inherit : !options->no_inherit) &&
			!capture_plan_is_of_cpus(plan, request);
	attr->disabled = !request->is_member;
	attr->enable_on_exec = attr->disabled && plan->target.kind == TARGET_COMMAND &&
			       !request->is_system_wide &&
			       (!options->starts_disabled ||
				request == &plan->events.requests.items[plan->tracking_event]);
	if (!request->chose_modes && (options->all_user || options->all_kernel)) {
		attr->exclude_kernel = options->all_user;
		attr->exclude_user = options->all_kernel;
	}
	if (!request->chose_guest_or_host) {
		attr->exclude_host = options->no_host;
		attr->exclude_guest = !options->no_host && !options->guest &&
				      !options->guestmount && !options->guest_kallsyms &&
				      !options->guest_modules;
	}
}

static bool copies_stacks(const struct capture_plan *plan, uint32_t least_size)
{
	vec_for_each(request, &plan->events.requests)
		if (request->attr.sample_stack_user >= least_size)
			return true;
	return false;
}

static void set_tracking(const struct capture_options *options, const struct capture_plan *plan,
			 struct perf_event_attr *attr)
{
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
	/* perf's unwinder reads .eh_frame through the maps. */
	attr->mmap_data = options->sample.data_addresses || options->sample.data_maps ||
			  copies_stacks(plan, 1);
	attr->cgroup = options->all_cgroups;
	attr->namespaces = options->namespaces;
	attr->context_switch = options->switch_events && !options->off_cpu;
	/*
	 * Once one event has had a map's build-id, older kernels tell the next event that its inode
	 * is a build-id too. Asked for on whole CPUs, that would spoil every other recording.
	 */
	attr->build_id = options->wants_build_ids && plan->target.kind != TARGET_CPUS &&
			 perf_event_is_known((struct perf_event_attr){ .build_id = true });
}

int capture_plan_cgroup_fd(const struct capture_plan *plan, size_t event)
{
	const struct open_cgroup *cgroup =
		cgroup_of_event(&plan->cgroups, &plan->events.requests.items[event]);

	return cgroup && event < plan->chosen_count ? cgroup->fd : 0;
}

struct error *capture_plan_cpus(const struct capture_plan *plan,
				const struct event_request *request, struct number_set *cpus)
{
	/* A process may map its code on one CPU and run it on another. */
	bool is_everywhere = request->attr.type == PERF_TYPE_SOFTWARE &&
			     request->attr.config == PERF_COUNT_SW_DUMMY;
	const struct number_set *wanted =
		is_everywhere ? &plan->target.online_cpus : &plan->target.cpus;
	AUTO(vec_free) struct number_set served = { 0 };

	if (request->cpus)
		TRY(number_set_parse(request->cpus, "CPUs", &served));
	vec_for_each(cpu, &wanted->list)
		if (!request->cpus || number_set_contains(&served, *cpu))
			TRY(vec_push(&cpus->list, *cpu));
	return NULL;
}

/* Sets `failure->errnum` if even the last fallback is refused. */
static struct error *negotiate(struct capture_plan *plan, struct event_request *request,
			       struct open_failure *failure)
{
	AUTO(vec_free) struct number_set cpus = { 0 };
	/* A target thread may exit at any moment, so the test uses the calling thread. */
	int32_t thread = capture_plan_is_of_cpus(plan, request) ? ANY_THREAD : gettid();

	*failure = (struct open_failure){ .name = request->name,
					  .attr = &request->attr,
					  .thread = thread };
	TRY(capture_plan_cpus(plan, request, &cpus));
	if (cpus.list.count)
		TRY(event_negotiate(&plan->events, request,
				    (struct event_place){ thread, cpus.list.items[0] },
				    &failure->errnum));
	failure->cause = request->refusal;
	return NULL;
}

static struct error *try_clock_instead(const struct capture_options *options,
				       struct capture_plan *plan, struct event_request *request,
				       struct open_failure *failure)
{
	bool has_changed;

	TRY(event_fall_back_to_clock(&plan->events, request, failure->errnum, &has_changed));
	if (!has_changed)
		return NULL;
	notify(options->notifier, NOTICE_WARNING,
	       "sampling cpu-clock for %s, since this machine cannot sample cycles", failure->name);
	return negotiate(plan, request, failure);
}

static bool sees_whole_target(const struct event_request *request)
{
	return !request->cpus && !request->chose_inherit && !request->reads_counters &&
	       !request->is_system_wide && !request->probe;
}

/*
 * Adds a dummy tracking event where one is needed. It can start before /proc is read and the other
 * events after that, so that no sample precedes its maps. It also covers the CPUs, children and
 * times that they omit.
 */
static struct error *choose_tracking_event(const struct capture_options *options,
					   struct capture_plan *plan)
{
	struct event_request dummy = event_request_dummy("dummy:u");

	vec_for_each(request, &plan->events.requests)
		dummy.chose_inherit |= request->chose_inherit && request->attr.inherit;
	dummy.attr.inherit = dummy.chose_inherit;
	plan->tracking_event = 0;
	if (plan->target.kind == TARGET_COMMAND && !options->is_switchable &&
	    !dummy.chose_inherit && sees_whole_target(&plan->events.requests.items[0]))
		return NULL;
	plan->tracking_event = plan->events.requests.count;
	return vec_push(&plan->events.requests, dummy);
}

static struct error *check_cpus_are_served(const struct capture_plan *plan)
{
	AUTO(vec_free) struct number_set cpus = { 0 };
	const struct event_request *first = plan->events.requests.items;

	for (size_t i = 0; i < plan->chosen_count && !cpus.list.count; i++)
		TRY(capture_plan_cpus(plan, &first[i], &cpus));
	return cpus.list.count || !first->cpus
		       ? NULL
		       : error_new(ERROR_USAGE, "%s runs on CPUs %s, and -C names none of them",
				   first->name, first->cpus);
}

static struct error *settle_events(const struct capture_options *options, struct capture_plan *plan)
{
	plan->chosen_count = plan->events.requests.count;
	TRY(cgroup_list_check(&plan->cgroups, plan->events.named_count));
	TRY(check_cpus_are_served(plan));
	if (options->off_cpu)
		TRY(off_cpu_events_add(plan));
	if (plan->target.kind != TARGET_CPUS)
		TRY(probe_gate_add(&plan->events, &plan->target, !options->no_inherit));
	TRY(choose_tracking_event(options, plan));

	struct perf_event_attr common = common_settings(options, plan);

	vec_for_each(request, &plan->events.requests) {
		struct perf_event_attr *attr = &request->attr;
		struct open_failure failure;

		attr->sample_type |= common.sample_type;
		attr->read_format = common.read_format;
		set_scope(options, plan, request);
		TRY(sample_fields_set(&options->sample, request));
		if (attr->freq && attr->sample_freq > plan->max_frequency) {
			if (options->sample.has_strict_frequency)
				return error_new(
					ERROR_USAGE,
					"--strict-freq: kernel.perf_event_max_sample_rate allows at most %" PRIu64
					" Hz",
					plan->max_frequency);
			attr->sample_freq = plan->max_frequency;
			plan->lowered_frequency = true;
		}

		TRY(negotiate(plan, request, &failure));
		if (options->event_count)
			TRY(try_clock_instead(options, plan, request, &failure));
		if (failure.errnum)
			return open_failure_error(failure);
	}
	set_tracking(options, plan, &plan->events.requests.items[plan->tracking_event].attr);
	return probe_relay_install(&plan->events, &plan->target);
}

static struct error *settle_default_event(const struct capture_options *options,
					  struct capture_plan *plan)
{
	TRY(event_list_parse(&plan->events, sample_options_need_precision(&options->sample)
						    ? "cycles:P"
						    : "cycles"));

	AUTO(error_freep) struct error *error = settle_events(options, plan);

	/* If the cause is known to be a flag, such as -b, cpu-clock would fare no better. */
	if (error && (error->code != ERROR_SYSTEM || plan->events.requests.items[0].refusal))
		return TAKE(error);
	if (error) {
		plan->events.requests.count = plan->events.tracepoints.list.count = 0;
		plan->events.named_count = 0;
		TRY(event_list_parse(&plan->events, "cpu-clock"));
		TRY(settle_events(options, plan));
	}
	notify(options->notifier, NOTICE_NOTE, "sampling %s%s", plan->events.requests.items[0].name,
	       error			? ", since this machine cannot sample cycles"
	       : plan->chosen_count > 1 ? ", and the same on the other cores"
					: "");
	return NULL;
}

static struct error *check_options(const struct capture_options *options)
{
	if (options->off_cpu && options->target.cpus)
		return error_new(
			ERROR_USAGE,
			"--off-cpu cannot go with -C: time on another CPU would pass for a wait");
	if (options->cgroups && capture_target_is_of_threads(&options->target))
		return error_new(ERROR_USAGE, "-G cannot go with -p, -t or -u");
	if (options->cgroups && options->off_cpu)
		return error_new(ERROR_USAGE,
				 "--off-cpu cannot go with -G; name the cgroup's first "
				 "process with -p and --with-children");
	if (options->all_cgroups &&
	    !perf_event_is_known((struct perf_event_attr){ .cgroup = true }) && errno == EINVAL)
		return error_new(ERROR_UNSUPPORTED, "--all-cgroups needs Linux 5.7");
	if (options->namespaces && !perf_permissions_read().is_privileged)
		return error_new(ERROR_SYSTEM, "--namespaces needs root or CAP_PERFMON");
	if (options->all_user && options->all_kernel)
		return error_new(ERROR_USAGE, "--all-user cannot go with --all-kernel");
	return NULL;
}

static void sum_up(const struct capture_options *options, struct capture_plan *plan)
{
	vec_for_each(request, &plan->events.requests) {
		plan->samples_kernel |= !request->attr.exclude_kernel;
		plan->copies_whole_stacks |= request->copies_whole_stacks;
	}
	if (plan->lowered_frequency)
		notify(options->notifier, NOTICE_NOTE,
		       "lowering the frequency to %" PRIu64
		       " Hz, the most that kernel.perf_event_max_sample_rate allows",
		       plan->max_frequency);
	if (!options->all_user && event_list_fell_to_user_mode(&plan->events))
		notify(options->notifier, NOTICE_NOTE,
		       "sampling user mode only; for the kernel too, run as root or run: "
		       "sudo sysctl kernel.perf_event_paranoid=1");
	target_explain(&plan->target, options->notifier);
	sample_fields_explain(&plan->events, options->notifier);
	silence_foresee(plan, options->notifier);
	off_cpu_events_explain(plan, options->notifier);
}

/* A per-thread event reports only the kernel code that this thread itself made or changed. */
static void plan_code_watcher(struct capture_plan *plan)
{
	struct perf_event_attr *tracking_event =
		&plan->events.requests.items[plan->tracking_event].attr;
	struct perf_event_attr *watcher = &plan->code_watcher;

	*watcher = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = plan->clock.id,
		.ksymbol = perf_event_is_known((struct perf_event_attr){ .ksymbol = true }),
		.text_poke = perf_event_is_known((struct perf_event_attr){ .text_poke = true }),
	};
	plan->can_watch_code_everywhere =
		watcher->ksymbol &&
		perf_event_can_open(watcher, ANY_THREAD, plan->target.online_cpus.list.items[0]);
	if (plan->can_watch_code_everywhere)
		return;
	tracking_event->ksymbol = watcher->ksymbol;
	tracking_event->text_poke = watcher->text_poke;
}

struct error *capture_plan_make(const struct capture_options *options, struct capture_plan *plan)
{
	*plan = (struct capture_plan){
		.clock = event_clock_of(options->has_clock ? options->clock : CLOCK_MONOTONIC),
		.max_frequency = (uint64_t)kernel_setting_number(MAX_RATE_SETTING, INT32_MAX),
	};
	plan->events.probes.finder = options->probe_finder;
	TRY(check_options(options));
	TRY(target_resolve(&options->target, &plan->target));
	if (options->cgroups)
		TRY(cgroup_list_open(options->cgroups, &plan->cgroups));
	for (size_t i = 0; i < options->event_count; i++)
		TRY(capture_event_parse(&options->events[i], &plan->events));
	TRY(options->event_count ? settle_events(options, plan)
				 : settle_default_event(options, plan));
	plan->copies_stacks = copies_stacks(plan, 1);
	sum_up(options, plan);
	if (plan->samples_kernel)
		plan_code_watcher(plan);
	return NULL;
}

bool capture_plan_fit_stacks(struct capture_plan *plan, const struct capture_options *options,
			     size_t ring_size)
{
	size_t fitting = ring_size / LEAST_SAMPLES_IN_RING;

	if (!plan->copies_whole_stacks || fitting >= MAX_STACK_SIZE)
		return false;
	vec_for_each(request, &plan->events.requests)
		request->attr.sample_stack_user =
			MIN(request->attr.sample_stack_user, (uint32_t)fitting);
	notify(options->notifier, NOTICE_NOTE,
	       "copying only %zu bytes of each stack, since a ring buffer has only %zu KiB; %s",
	       fitting, ring_size / KIB, options->ring_pages ? "raise -m" : "raise `ulimit -l`");
	return true;
}

void capture_plan_free(struct capture_plan *plan)
{
	resolved_target_free(&plan->target);
	cgroup_list_close(&plan->cgroups);
	event_list_free(&plan->events);
}
