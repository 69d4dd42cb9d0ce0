/* perfsym sched latency and sched timehist. `sched record` is in record.c. */
#include "cli/console.h"
#include "cli/span_table.h"
#include "output/latency/latency.h"
#include "output/latency/timehist.h"

struct sched_latency_flags {
	struct span_table_flags table;
	struct sched_latency_style style;
};

static struct error *run_latency(struct invocation *invocation)
{
	struct sched_latency_flags flags = *(const struct sched_latency_flags *)invocation->options;
	AUTO(span_table_free) struct span_table table = { 0 };

	flags.style.extras = flags.table.extras;
	TRY(sched_latency_check(&flags.style));
	TRY(span_table_make(invocation, &flags.table, false, &table));
	return sched_latency_print(table.histogram, &flags.style, table.sink);
}

#define LATENCY(member) offsetof(struct sched_latency_flags, member)

static const struct flag latency_flags[] = {
	{ 's', "sort", FLAG_STRING, LATENCY(style.sort), "LIST",
	  "some of avg, max, switch, runtime and pid (default: avg,max,switch,runtime)" },
	{ 'p', "pids", FLAG_BOOL, LATENCY(style.by_thread), NULL,
	  "a row for each thread, and not for each name" },
	{ 'C', "CPU", FLAG_STRING, LATENCY(table.capture.options.target.cpus), "CPUS",
	  "only the waits for these CPUs" },
	SPAN_EXTRA_FLAGS(LATENCY(table.extras)),
	{ 0 },
};

static const struct sched_latency_flags latency_defaults = {
	.table.table = { .request = { .fields = SCHED_LATENCY_KEYS,
				      .selection.spans = SCHED_LATENCY_SPANS },
			 .group = CHOICE_YES },
	.style.sort = "avg,max,switch,runtime",
};

const struct verb sched_latency_verb = {
	.name = "sched latency",
	.summary = "show how long tasks waited for a CPU",
	.synopsis = "[FILE...]",
	.description =
		"Measures each delay from a wake-up or a preemption to the switch in, and prints "
		"the table of `perf sched latency`. It reads what `sched record` or `record "
		"--off-cpu` wrote. `report --event sched-delay` has the same delays, by any keys.\n",
	.examples =
		(const struct verb_example[]){
			{ "perfsym sched latency -s max", "the tasks with the worst delays" },
			{ "perfsym sched latency --comms postgres --percentiles --histogram",
			  "how one program's delays are spread" },
			{ 0 },
		},
	.flags = latency_flags,
	.options_size = sizeof(latency_defaults),
	.default_options = &latency_defaults,
	.common_flags = FLAGS_INPUT | FLAGS_MERGE | FLAGS_FILTERS | FLAGS_DUMP,
	.common_help = FLAG_HELP(MERGED_INPUT_HELP),
	.run = run_latency,
};

struct timehist_flags {
	struct timehist_style style;
	bool only_summary;
};

static struct error *run_timehist(struct invocation *invocation)
{
	const struct timehist_flags *given = invocation->options;
	struct timehist_style style = given->style;
	AUTO(input_close) struct input input = { 0 };
	struct session_options options = common_session_options(
		invocation->common,
		(struct resolve_options){ .broken_chains = BROKEN_CHAINS_TRIMMED });

	style.shows_runs = !given->only_summary;
	style.shows_summary |= given->only_summary;
	timehist_plan(&style, &options);
	TRY(common_open_input(invocation->common, NULL, &input));
	TRY(input_start(&input, options));
	TRY(timehist_print(input.session, &style, console_paged_output()));
	session_warn(input.session);
	return NULL;
}

#define TIMEHIST(member) offsetof(struct timehist_flags, member)

static const struct flag timehist_flags[] = {
	{ 's', "summary", FLAG_BOOL, TIMEHIST(only_summary), NULL,
	  "print only the totals of each task" },
	{ 'S', "with-summary", FLAG_BOOL, TIMEHIST(style.shows_summary), NULL,
	  "end with those totals" },
	{ 'w', "wakeups", FLAG_BOOL, TIMEHIST(style.wakeups), NULL, "print wake-ups too" },
	{ 'M', "migrations", FLAG_BOOL, TIMEHIST(style.migrations), NULL,
	  "print moves between CPUs too" },
	{ 'n', "next", FLAG_BOOL, TIMEHIST(style.next), NULL, "name the task that runs next" },
	{ 0, "state", FLAG_BOOL, TIMEHIST(style.state), NULL,
	  "show the state that a task leaves in" },
	{ 0, "show-prio", FLAG_BOOL, TIMEHIST(style.priority), NULL, "show its priority" },
	{ 'V', "cpu-visual", FLAG_BOOL, TIMEHIST(style.cpu_visual), NULL,
	  "mark the CPU in a column of its own" },
	{ 'g', "call-graph", FLAG_BOOL, TIMEHIST(style.stacks), NULL,
	  "show where the task left, if stacks were recorded (the default)" },
	{ 0, "max-stack", FLAG_NUMBER, TIMEHIST(style.max_stack), "N",
	  "show N callers (default: 5)" },
	{ 't', "tid", FLAG_STRING, TIMEHIST(style.tids), "LIST", "only these threads" },
	{ 'p', "pid", FLAG_STRING, TIMEHIST(style.pids), "LIST", "only these processes" },
	{ 0 },
};

static const struct timehist_flags timehist_defaults = { .style = { .stacks = true,
								    .max_stack = 5 } };

const struct verb sched_timehist_verb = {
	.name = "sched timehist",
	.summary = "print every context switch, with the wait and the run before it",
	.description =
		"Prints a line each time that a task leaves a CPU: how long it had been off a CPU "
		"before, how much of that it waited for one, and how long it then ran. A time that "
		"began before the recording did is 0.000.\n",
	.examples =
		(const struct verb_example[]){
			{ "perfsym sched timehist -w --state -p 1234",
			  "follow one process, with its wake-ups" },
			{ "perfsym sched timehist -s",
			  "each task's runs, and each CPU's idle time" },
			{ 0 },
		},
	.flags = timehist_flags,
	.options_size = sizeof(timehist_defaults),
	.default_options = &timehist_defaults,
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES | FLAGS_DUMP,
	.run = run_timehist,
};
