#include "capture/sample_options.h"

#include "capture/number_set.h"
#include "capture/settings.h"

struct error *sample_parse_call_graph(const char *text, struct sample_options *options)
{
	struct slice rest = slice_of(text), method = slice_cut(&rest, ',');
	bool is_dwarf = slice_is(method, "dwarf");
	uint64_t number = 0;

	if (slice_is(method, "lbr"))
		return error_new(ERROR_USAGE, "--call-graph lbr is not supported: use fp or dwarf");
	if (!is_dwarf && !slice_is(method, "fp"))
		return error_new(ERROR_USAGE,
				 "--call-graph takes fp[,DEPTH] or dwarf[,SIZE], not '%s'", text);
	if (text[method.size] &&
	    (!slice_to_number(rest, &number) || !number || number > MAX_STACK_SIZE))
		return error_new(ERROR_USAGE, "--call-graph %s: the number must be from 1 to %d",
				 text, MAX_STACK_SIZE);

	options->call_graph = is_dwarf ? CALL_GRAPH_DWARF : CALL_GRAPH_FRAME_POINTERS;
	if (is_dwarf)
		options->stack_size = (uint32_t)align_up(number, sizeof(uint64_t));
	else
		options->max_stack = (uint16_t)number;
	return NULL;
}

struct error *sample_parse_frequency(const char *text, struct sample_options *options)
{
	if (streq(text, "max"))
		options->frequency = (uint64_t)kernel_setting_number(MAX_RATE_SETTING, 0);
	else if (!slice_to_number(slice_of(text), &options->frequency) || !options->frequency)
		return error_new(ERROR_USAGE, "-F takes samples a second or 'max', not '%s'", text);
	return NULL;
}

struct error *sample_parse_period(const char *text, struct sample_options *options)
{
	if (!slice_to_number(slice_of(text), &options->period) || !options->period ||
	    options->period > INT64_MAX)
		return error_new(ERROR_USAGE, "-c takes a number of events, not '%s'", text);
	return NULL;
}
