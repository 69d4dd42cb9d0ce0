/* perfsym lock contention. `lock record` is in record.c. */
#include "cli/span_table.h"
#include "output/latency/latency.h"

struct contention_flags {
	struct span_table_flags table;
	struct contention_style style;
	const char *types, *locks;
	bool by_lock, by_thread, is_live;
};

static struct error *run_contention(struct invocation *invocation)
{
	struct contention_flags flags = *(const struct contention_flags *)invocation->options;
	struct table_plan_request *request = &flags.table.table.request;
	struct contention_style *style = &flags.style;
	AUTO(text_free) struct text keys = { 0 };
	AUTO(span_table_free) struct span_table table = { 0 };

	if (flags.by_lock && flags.by_thread)
		return error_new(ERROR_USAGE, "--lock-addr cannot go with --threads");
	if (style->separator && (flags.table.table.graph || flags.table.extras.histogram))
		return error_new(ERROR_USAGE, "--field-separator prints only the rows");
	style->rows = flags.by_lock	? CONTENTION_BY_LOCK
		      : flags.by_thread ? CONTENTION_BY_THREAD
					: CONTENTION_BY_CALLER;
	style->extras = flags.table.extras;
	style->quiet = invocation->common->quiet;
	TRY(separator_flag_check(style->separator));
	TRY(contention_put_keys(style, &keys));
	request->fields = text_string(&keys);
	request->conditions[0] = (struct key_condition){ "lock_type", flags.types };
	request->conditions[1] = (struct key_condition){ "lock", flags.locks };
	TRY(span_table_make(invocation, &flags.table, flags.is_live || invocation->argument_count,
			    &table));
	TRY(contention_print(table.histogram, style, &table.report.graph, table.sink));
	return span_table_commit(&table);
}

#define OPTION(member) offsetof(struct contention_flags, member)
#define TARGET(member) OPTION(table.capture.options.target.member)

static const struct flag flags[] = {
	{ 'l', "lock-addr", FLAG_BOOL, OPTION(by_lock), NULL,
	  "a row for each lock, with its name" },
	{ 't', "threads", FLAG_BOOL, OPTION(by_thread), NULL, "a row for each thread" },
	{ 'g', "call-graph", FLAG_OPTIONAL_STRING, OPTION(table.table.graph), "STYLE",
	  "print each row's stacks, as report does" },
	{ 'k', "key", FLAG_STRING, OPTION(style.key), "FIELD",
	  "what to sort by (default: wait_total)" },
	{ 'F', "field", FLAG_STRING, OPTION(style.fields), "LIST",
	  "the columns: contended, wait_total, wait_max, wait_min, avg_wait, median_wait, p99_wait" },
	SPAN_EXTRA_FLAGS(OPTION(table.extras)),
	{ 'E', "entries", FLAG_NUMBER, OPTION(style.max_rows), "N", "print at most N rows" },
	{ 'Y', "type-filter", FLAG_STRING, OPTION(types), "LIST",
	  "only these types, such as mutex, spinlock, rwsem or rwsem:W" },
	{ 'L', "lock-filter", FLAG_STRING, OPTION(locks), "LIST",
	  "only these locks, by name or address" },
	{ 'x', "field-separator", FLAG_STRING, OPTION(style.separator), "TEXT",
	  "put this between columns, and give times in nanoseconds" },
	{ 0, "output", FLAG_STRING, OPTION(table.output), "FILE", "write the table here" },
	{ 'b', "use-bpf", FLAG_BOOL, OPTION(is_live), NULL,
	  "measure the running machine, as a command does; it takes no BPF" },
	{ 'a', "all-cpus", FLAG_BOOL, TARGET(all_cpus), NULL, "measure the whole system" },
	{ 'C', "cpu", FLAG_STRING, TARGET(cpus), "CPUS", "only these CPUs" },
	{ 0, "tid", FLAG_STRING, TARGET(tids), "TIDS", "only these threads" },
	{ 'p', "pid", FLAG_STRING, TARGET(pids), "PIDS", "only these processes" },
	{ 0 },
};

static const struct contention_flags defaults = {
	.table = { .table.request.selection.spans = SPAN_BIT(SPAN_LOCK), .capture = LOCK_CAPTURE },
};

const struct verb lock_contention_verb = {
	.name = "lock contention",
	.summary = "show who waits for the kernel's locks",
	.synopsis = "[COMMAND [ARGUMENT...]]",
	.description =
		"Prints the table of `perf lock contention`, from what `lock record` wrote, or while "
		"COMMAND runs. The caller is the first function outside the kernel's lock primitives. "
		"A lock has a name if it is a variable of the kernel or of a module.\n"
		"`report --event lock-time` has the same waits, by any keys. The locks of programs "
		"are not the kernel's: `record --off-cpu` shows those.\n",
	.examples =
		(const struct verb_example[]){
			{ "perfsym lock contention", "the callers that waited longest" },
			{ "perfsym lock contention -l -g",
			  "the locks by name, with the stacks that waited" },
			{ "sudo perfsym lock contention -a sleep 5",
			  "measure the whole system, with no file" },
			{ 0 },
		},
	.flags = flags,
	.options_size = sizeof(defaults),
	.default_options = &defaults,
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES | FLAGS_STACKS |
			FLAGS_DUMP,
	.takes_command = true,
	.run = run_contention,
};
