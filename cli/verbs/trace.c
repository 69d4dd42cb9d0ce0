/* perfsym trace -s. `trace record` is in record.c. */
#include <unistd.h>

#include "cli/span_table.h"
#include "output/latency/latency.h"

struct trace_flags {
	struct span_table_flags table;
	struct syscall_summary_style style;
	const char *mode, *calls;
	bool summary;
};

static struct error *run_trace(struct invocation *invocation)
{
	struct trace_flags flags = *(const struct trace_flags *)invocation->options;
	struct table_plan_request *request = &flags.table.table.request;
	const struct capture_target *target = &flags.table.capture.options.target;
	bool has_target = invocation->argument_count || target->all_cpus || target->cpus ||
			  target->pids || target->tids;
	bool is_live = !invocation->common->inputs.list.count && (has_target || !input_is_piped());
	AUTO(span_table_free) struct span_table table = { 0 };
	struct fd_sink errors = fd_sink_on(STDERR_FILENO, "standard error");

	if (!flags.summary && !flags.style.names_errors)
		return error_new(ERROR_USAGE,
				 "only the summary is supported: add -s, or for each call use "
				 "`trace record` and `script --event syscall-time`");
	if (!streq(flags.mode, "thread") && !streq(flags.mode, "total"))
		return error_new(ERROR_USAGE, "--summary-mode is thread or total, not '%s'",
				 flags.mode);
	if (flags.calls && strchr(flags.calls, ':'))
		return error_new(ERROR_USAGE,
				 "-e takes system calls; for a tracepoint, use `record -e`");
	if (!is_live && invocation->argument_count)
		return error_new(ERROR_USAGE, "it either reads a recording or runs a command");
	flags.style.extras = flags.table.extras;
	request->fields = streq(flags.mode, "total") ? SYSCALL_TOTAL_KEYS : SYSCALL_SUMMARY_KEYS;
	request->conditions[0] = (struct key_condition){ "syscall", flags.calls };
	TRY(span_table_make(invocation, &flags.table, is_live, &table));
	/* Standard output is the command's. */
	TRY(syscall_summary_print(table.histogram, &flags.style,
				  invocation->argument_count && !flags.table.output ? &errors.sink
										    : table.sink));
	return span_table_commit(&table);
}

#define OPTION(member) offsetof(struct trace_flags, member)
#define CAPTURE(member) OPTION(table.capture.member)

static const struct flag flags[] = {
	{ 's', "summary", FLAG_BOOL, OPTION(summary), NULL,
	  "print the summary; nothing else is supported" },
	{ 0, "errno-summary", FLAG_BOOL, OPTION(style.names_errors), NULL,
	  "count each kind of error" },
	{ 0, "summary-mode", FLAG_STRING, OPTION(mode), "thread|total",
	  "a table for each thread (the default), or one for all" },
	{ 'e', "event", FLAG_STRING, OPTION(calls), "LIST",
	  "only these calls, such as read,open*" },
	{ 0, "expr", FLAG_STRING, OPTION(calls) },
	SPAN_EXTRA_FLAGS(OPTION(table.extras)),
	{ 'o', "output", FLAG_STRING, OPTION(table.output), "FILE",
	  "write here (default: standard error with a command, or else standard output)" },
	SPAN_TARGET_FLAGS(CAPTURE),
	{ 0 },
};

static const struct trace_flags defaults = {
	.table = { .table.request.selection.spans = SPAN_BIT(SPAN_SYSCALL),
		   .capture = SYSCALL_CAPTURE },
	.mode = "thread",
};

const struct verb trace_verb = {
	.name = "trace",
	.summary = "sum up system calls, with their times and errors",
	.synopsis = "[COMMAND [ARGUMENT...]]",
	.description =
		"Prints the summary of `perf trace -s`: for each thread, its system calls by name. It "
		"measures until COMMAND ends or Ctrl-C, or reads what `trace record` wrote. A call "
		"counts if both its entry and its exit were seen.\n"
		"`report --event syscall-time` has the same calls, by any keys and with their stacks.\n",
	.examples =
		(const struct verb_example[]){
			{ "sudo perfsym trace -s make",
			  "the system calls of a command and its children" },
			{ "sudo perfsym trace -s --errno-summary -p 1234 sleep 10",
			  "ten seconds of a running process, with each kind of error" },
			{ "perfsym trace -s -i perf.data", "sum up a recording" },
			{ 0 },
		},
	.flags = flags,
	.options_size = sizeof(defaults),
	.default_options = &defaults,
	.common_flags = FLAGS_INPUT | FLAGS_FILTERS,
	.common_help =
		FLAG_HELP({ "input", "read this recording, and do not measure the machine" }),
	.takes_command = true,
	.run = run_trace,
};
