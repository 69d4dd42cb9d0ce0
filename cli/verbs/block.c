/* perfsym block latency. `block record` is in record.c. */
#include "cli/span_table.h"

static struct error *run_latency(struct invocation *invocation)
{
	const struct span_table_flags *flags = invocation->options;
	AUTO(span_table_free) struct span_table table = { 0 };

	TRY(span_table_make(invocation, flags, invocation->argument_count, &table));
	return report_print(table.histogram, &table.report, table.sink);
}

#define OPTION(member) offsetof(struct span_table_flags, member)

static const struct flag flags[] = {
	{ 's', "sort", FLAG_STRING, OPTION(table.request.sort), "KEYS",
	  "what makes a row, as for report (default: device)" },
	{ 'g', "call-graph", FLAG_OPTIONAL_STRING, OPTION(table.graph), "STYLE",
	  "print the stacks that issued each row's requests, as report does" },
	{ 0, "histogram", FLAG_BOOL, OPTION(extras.histogram), NULL,
	  "print a histogram under each row" },
	{ 't', "field-separator", FLAG_STRING, OPTION(table.separator), "TEXT",
	  "put this between columns, and give times in nanoseconds" },
	{ 0 },
};

static const struct span_table_flags defaults = {
	.table.request = { .sort = "device", .selection.spans = SPAN_BIT(SPAN_BLOCK) },
	.capture = BLOCK_CAPTURE,
};

const struct verb block_latency_verb = {
	.name = "block latency",
	.summary = "show how long block devices took, and for whom",
	.synopsis = "[COMMAND [ARGUMENT...]]",
	.description =
		"Measures each request from when it is issued to its device until it completes. It "
		"reads what `block record` wrote, or measures the whole system while COMMAND runs. A "
		"device is MAJOR:MINOR, as lsblk lists it.\n",
	.examples =
		(const struct verb_example[]){
			{ "perfsym block latency --histogram", "each device's latency" },
			{ "perfsym block latency -s device,comm,rwbs -g",
			  "who issued which kind of request, and from where" },
			{ "sudo perfsym block latency sleep 10",
			  "measure for ten seconds, with no file" },
			{ 0 },
		},
	.flags = flags,
	.options_size = sizeof(defaults),
	.default_options = &defaults,
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES | FLAGS_STACKS,
	.takes_command = true,
	.run = run_latency,
};
