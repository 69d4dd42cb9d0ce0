#include "cli/flags/capture.h"

#include <sys/resource.h>

#include "cli/console.h"

struct error *capture_flags_parse(const struct capture_flags *given, bool has_command,
				  struct capture_options *options)
{
	struct capture_target *target = &options->target;

	*options = given->options;
	options->events = given->events.list.items;
	options->event_count = given->events.list.count;
	options->notifier = console_notifier();
	options->no_inherit |= target->tids && !target->pids;
	target->all_cpus |= !has_command && !target->pids && !target->tids;
	if (given->frame_pointers)
		options->call_graph = CALL_GRAPH_FRAME_POINTERS;
	if (given->call_graph)
		TRY(capture_parse_call_graph(given->call_graph, options));
	if (given->frequency)
		TRY(capture_parse_frequency(given->frequency, options));
	if (given->period)
		TRY(capture_parse_period(given->period, options));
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
