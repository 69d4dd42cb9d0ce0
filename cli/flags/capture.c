#include "cli/flags/capture.h"

#include <sys/resource.h>

#include "cli/console.h"

static struct error *list_events(const struct capture_flags *given, struct capture_options *options)
{
	struct capture_event *events =
		TRY_ALLOC(calloc(given->events.list.count + 1, sizeof(*events)));
	size_t count = 0;
	bool follows_cgroups = false;

	options->events = events;
	/* Reading the rings takes system calls, which would be recorded in turn. */
	if (given->preset)
		events[count++] = (struct capture_event){ given->preset, .has_every_hit = true,
							  .excludes_self = starts_with(
								  given->preset, "raw_syscalls") };
	vec_for_each(step, &given->events.list) {
		if (streq(step->name, "event"))
			events[count++] =
				(struct capture_event){ step->value,
							.follows_cgroups = follows_cgroups };
		else if (streq(step->name, "cgroup"))
			follows_cgroups = count > 0;
		else if (!count)
			return error_new(ERROR_USAGE, "--%s must follow -e TRACEPOINT", step->name);
		else if (!step->value)
			events[count - 1].excludes_self = true;
		else if (events[count - 1].filter)
			return error_new(ERROR_USAGE, "-e %s has two filters; join them with &&",
					 events[count - 1].list);
		else
			events[count - 1].filter = step->value;
	}
	options->event_count = count;
	return NULL;
}

/* Each -G goes on with the events that the last one left. */
static struct error *join_cgroups(const struct flag_steps *given, struct capture_options *options)
{
	AUTO(text_free) struct text all = { 0 };

	vec_for_each(step, &given->list)
		if (streq(step->name, "cgroup"))
			text_printf(&all, ",%s", step->value);
	TRY(text_error(&all));
	if (all.size > 1)
		options->cgroups = TRY_ALLOC(strdup(text_string(&all) + 1));
	return NULL;
}

void capture_options_free(struct capture_options *options)
{
	free((void *)options->events);
	free((void *)options->cgroups);
}

struct error *capture_flags_parse(const struct capture_flags *given, bool has_command,
				  struct capture_options *options)
{
	struct capture_target *target = &options->target;

	*options = given->options;
	TRY(list_events(given, options));
	TRY(join_cgroups(&given->events, options));
	if (given->needs_all_cpus && capture_target_is_of_threads(target))
		return error_new(ERROR_USAGE,
				 "it records the whole system, and --pid chooses when reading; "
				 "for the waits of one process, use `record --off-cpu -p`");
	options->notifier = console_notifier();
	options->no_inherit |= target->tids && !target->pids;
	target->all_cpus |= given->needs_all_cpus || ((!has_command || options->cgroups) &&
						      !capture_target_is_of_threads(target));
	TRY(sample_flags_parse(&given->sample, options->off_cpu, &options->sample));
	if (given->ring_size)
		TRY(capture_parse_ring_size(given->ring_size, options));
	return given->clock ? capture_parse_clock(given->clock, options) : NULL;
}

void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}
