#include "cli/flags/sample.h"

struct error *sample_flags_parse(const struct sample_flags *given, bool wants_stacks,
				 struct sample_options *options)
{
	*options = given->options;
	if (given->frame_pointers || wants_stacks)
		options->call_graph = CALL_GRAPH_FRAME_POINTERS;
	if (given->call_graph)
		TRY(sample_parse_call_graph(given->call_graph, options));
	if (given->frequency)
		TRY(sample_parse_frequency(given->frequency, options));
	return given->period ? sample_parse_period(given->period, options) : NULL;
}
