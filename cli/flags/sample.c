#include "cli/flags/sample.h"

#include <linux/perf_event.h>

struct error *sample_flags_parse(const struct sample_flags *given, bool wants_stacks,
				 struct sample_options *options)
{
	*options = given->options;
	options->periods = given->periods == CHOICE_YES;
	options->omits_periods = given->periods == CHOICE_NO;
	if (given->frame_pointers || wants_stacks)
		options->call_graph = CALL_GRAPH_FRAME_POINTERS;
	if (given->call_graph)
		TRY(sample_parse_call_graph(given->call_graph, options));
	if (given->branch_filter)
		TRY(sample_parse_branches(slice_of(given->branch_filter), &options->branches));
	if (given->any_branch)
		options->branches |= PERF_SAMPLE_BRANCH_ANY;
	if (given->user_registers)
		TRY(sample_parse_registers(given->user_registers, false, &options->user_registers));
	if (given->interrupt_registers)
		TRY(sample_parse_registers(given->interrupt_registers, true,
					   &options->interrupt_registers));
	if (given->frequency)
		TRY(sample_parse_frequency(given->frequency, options));
	return given->period ? sample_parse_period(given->period, options) : NULL;
}
