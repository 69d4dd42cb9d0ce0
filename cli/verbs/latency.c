/* perfsym latency: how long the calls of a function take. */
#include "cli/span_table.h"
#include "recording/probe_syntax.h"

struct latency_flags {
	struct span_table_flags table;
	struct strings functions;
};

/* Appends the probe on the calls and the probe on the returns of each function in a list. */
static struct error *put_probes(struct text *events, struct slice list, bool has_stacks)
{
	do {
		struct probe_text probe;

		if (!probe_text_scan(list, &probe) ||
		    (probe.kind != PROBE_USER_CODE && probe.kind != PROBE_KERNEL_CODE))
			return error_new(
				ERROR_USAGE,
				"-e takes uprobe:PATH:FUNCTION or kprobe:FUNCTION, not '%.*s'",
				SLICE_ARGS(list));

		struct slice place = probe.whole;
		char mode = *slice_cut(&place, ':').data;
		/* At a function's start, frame pointers would skip its caller. */
		const char *terms = !has_stacks ? ""
				    : probe.kind == PROBE_KERNEL_CODE
					    ? "/call-graph=fp/"
					    : "/call-graph=dwarf,stack-size=8192/";

		text_printf(events, "%s%cprobe:%.*s%s,%cretprobe:%.*s", events->size ? "," : "",
			    mode, SLICE_ARGS(place), terms, mode, SLICE_ARGS(place));
		list = slice_between(slice_end(probe.whole), slice_end(list));
	} while (slice_skip(&list, ","));
	return list.size ? error_new(ERROR_USAGE, "-e takes no terms or modifiers, such as '%.*s'",
				     SLICE_ARGS(list))
			 : text_error(events);
}

static struct error *run_latency(struct invocation *invocation)
{
	struct latency_flags flags = *(const struct latency_flags *)invocation->options;
	bool has_stacks =
		flags.table.table.graph || strstr(flags.table.table.request.sort, "caller");
	AUTO(text_free) struct text events = { 0 };
	AUTO(span_table_free) struct span_table table = { 0 };

	vec_for_each(list, &flags.functions.list)
		TRY(put_probes(&events, slice_of(*list), has_stacks));
	if (!events.size && invocation->argument_count)
		return error_new(
			ERROR_USAGE,
			"name a function, as in -e uprobe:PATH:FUNCTION or -e kprobe:FUNCTION");
	flags.table.capture.preset = text_string(&events);
	TRY(span_table_make(invocation, &flags.table, events.size, &table));
	TRY(report_print(table.histogram, &table.report, table.sink));
	return span_table_commit(&table);
}

#define OPTION(member) offsetof(struct latency_flags, member)
#define CAPTURE(member) OPTION(table.capture.member)

static const struct flag flags[] = {
	{ 'e', "event", FLAG_LIST, OPTION(functions), "PROBES",
	  "measure these functions: uprobe:PATH:FUNCTION or kprobe:FUNCTION" },
	{ 's', "sort", FLAG_STRING, OPTION(table.table.request.sort), "KEYS",
	  "what makes a row, as for report (default: symbol)" },
	{ 'g', "call-graph", FLAG_OPTIONAL_STRING, OPTION(table.table.graph), "STYLE",
	  "print the stacks of each row's calls, as report does" },
	{ 0, "histogram", FLAG_BOOL, OPTION(table.extras.histogram), NULL,
	  "print a histogram under each row" },
	{ 0, "field-separator", FLAG_STRING, OPTION(table.table.separator), "TEXT",
	  "put this between columns, and give times in nanoseconds" },
	{ 'o', "output", FLAG_STRING, OPTION(table.output), "FILE",
	  "write here, and not to standard output" },
	SPAN_TARGET_FLAGS(CAPTURE),
	{ 0 },
};

static const struct latency_flags defaults = {
	.table.table.request = { .sort = "symbol", .selection.spans = SPAN_BIT(SPAN_CALL) },
};

const struct verb latency_verb = {
	.name = "latency",
	.summary = "show how long the calls of a function take",
	.synopsis = "[COMMAND [ARGUMENT...]]",
	.description =
		"Probes the start and the returns of each function that -e names, until COMMAND or "
		"the target ends or Ctrl-C, and prints the count and the times of its calls. A "
		"call's time includes its callees, its waits, and a microsecond or two for the probes.\n"
		"Without -e, it reads a recording that has a uprobe and a uretprobe, or a kprobe and "
		"a kretprobe, on one function. `report --event call-time` has the same calls.\n",
	.examples =
		(const struct verb_example[]){
			{ "sudo perfsym latency -e uprobe:./server:handle --histogram ./server",
			  "one function of a command" },
			{ "sudo perfsym latency -e kprobe:vfs_read -s comm -a sleep 5",
			  "a function of the kernel, for each program" },
			{ "perfsym latency -i perf.data", "the probed functions of a recording" },
			{ 0 },
		},
	.flags = flags,
	.options_size = sizeof(defaults),
	.default_options = &defaults,
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES | FLAGS_STACKS,
	.common_help =
		FLAG_HELP({ "input", "read this recording, and do not measure the machine" }),
	.takes_command = true,
	.run = run_latency,
};
