#include <errno.h>
#include <unistd.h>

#include "base/output_file.h"
#include "cli/common.h"
#include "cli/counting.h"
#include "cli/flags/capture.h"
#include "stat/replay.h"

struct stat_flags {
	struct counting_options counting; /* the flags that need no further parsing */
	struct capture_flags capture;
	bool per[PLACE_NODE + 1];
	const char *cache_level, *separator, *output;
	bool json, no_csv_summary;
	enum flag_choice big_numbers;
};

#define OPTION(member) offsetof(struct stat_flags, member)
#define CAPTURE(member) OPTION(capture.member)
#define TARGET(member) CAPTURE(options.target.member)
#define COUNTING(member) OPTION(counting.member)
#define CONTROL(member) COUNTING(control.member)
#define VIEW(member) COUNTING(view.member)

/* clang-format off */
#define COUNTING_FLAG_ROWS                                                                         \
	{ 'e', "event", FLAG_STEP_WITH_VALUE, CAPTURE(events), "EVENTS",                           \
	  "what to count (default: time, switches, faults, cycles, instructions and branches)" },  \
	{ 0, "filter", FLAG_STEP_WITH_VALUE, CAPTURE(events), "EXPRESSION",                        \
	  "only hits of the tracepoints just named whose fields fit, as in 'count > 4096'" },      \
	{ 'd', "detailed", FLAG_COUNT, COUNTING(stat.detail), NULL,                                \
	  "count the data caches too; -dd adds code and TLBs, and -ddd prefetches" },              \
	{ 'n', "null", FLAG_BOOL, COUNTING(stat.counts_nothing), NULL,                             \
	  "count nothing, and only take the time" },                                               \
	{ 0, "all-user", FLAG_BOOL, CAPTURE(options.all_user), NULL, "count user mode only" },     \
	{ 0, "all-kernel", FLAG_BOOL, CAPTURE(options.all_kernel), NULL, "count the kernel only" },\
	{ 0, "cputype", FLAG_STRING, COUNTING(stat.kind_of_core), "PMU",                           \
	  "count hardware events on one kind of core, such as atom" },                             \
	{ 0, "pmu-filter", FLAG_STRING, COUNTING(stat.kind_of_core), "PMU", NULL },                \
                                                                                                   \
	{ 'p', "pid", FLAG_STRING, TARGET(pids), "PIDS", "count running processes" },              \
	{ 't', "tid", FLAG_STRING, TARGET(tids), "TIDS", "count running threads" },                \
	{ 'u', "uid", FLAG_STRING, TARGET(user), "USER", "count a user's running processes" },     \
	{ 0, "with-children", FLAG_BOOL, TARGET(with_children), NULL,                              \
	  "with -p or -u, also the children that run already, and theirs" },                       \
	{ 'a', "all-cpus", FLAG_BOOL, TARGET(all_cpus), NULL,                                      \
	  "count the whole system (the default without a command)" },                              \
	{ 'C', "cpu", FLAG_STRING, TARGET(cpus), "CPUS", "count these CPUs, such as 0,2-3" },      \
	{ 'i', "no-inherit", FLAG_BOOL, CAPTURE(options.no_inherit), NULL,                         \
	  "leave out new threads and children" },                                                  \
                                                                                                   \
	{ 'I', "interval-print", FLAG_NUMBER, COUNTING(interval_ms), "MS",                         \
	  "print what was counted in each interval of this length" },                              \
	{ 0, "interval-count", FLAG_NUMBER, COUNTING(interval_count), "N",                         \
	  "stop after so many intervals" },                                                        \
	{ 0, "interval-clear", FLAG_BOOL, VIEW(clears_screen), NULL,                               \
	  "clear the screen before each interval" },                                               \
	{ 0, "summary", FLAG_BOOL, COUNTING(sums_intervals), NULL,                                 \
	  "print the total after the intervals" },                                                 \
	{ 0, "no-csv-summary", FLAG_BOOL, OPTION(no_csv_summary), NULL,                            \
	  "do not begin the total's lines of CSV with 'summary'" },                                \
	{ 0, "timeout", FLAG_NUMBER, COUNTING(timeout_ms), "MS",                                   \
	  "stop after so long, and end the command" },                                             \
	CONTROL_FLAG_ROWS(CONTROL),                                                                \
	{ 0, "pre", FLAG_STRING, COUNTING(before), "COMMAND",                                      \
	  "run a shell command before each run, uncounted" },                                      \
	{ 0, "post", FLAG_STRING, COUNTING(after), "COMMAND",                                      \
	  "run a shell command after each run, uncounted" },                                       \
	{ 'S', "sync", FLAG_BOOL, COUNTING(syncs), NULL, "call sync() before each run" },          \
                                                                                                   \
	{ 0, "per-cache", FLAG_ATTACHED_STRING, OPTION(cache_level), "LEVEL",                      \
	  "a count for each cache of a level such as L2 (default: the last)" },                    \
	{ 0, "per-cluster", FLAG_BOOL, OPTION(per[PLACE_CLUSTER]), NULL,                           \
	  "a count for each cluster of cores" },                                                   \
	{ 0, "per-node", FLAG_BOOL, OPTION(per[PLACE_NODE]), NULL, "a count for each NUMA node" }

#define VIEW_FLAG_ROWS                                                                             \
	{ 'A', "no-aggr", FLAG_BOOL, OPTION(per[PLACE_CPU]), NULL, "a count for each CPU" },       \
	{ 0, "per-core", FLAG_BOOL, OPTION(per[PLACE_CORE]), NULL, "a count for each core" },      \
	{ 0, "per-die", FLAG_BOOL, OPTION(per[PLACE_DIE]), NULL, "a count for each die" },         \
	{ 0, "per-socket", FLAG_BOOL, OPTION(per[PLACE_SOCKET]), NULL, "a count for each socket" },\
	{ 0, "per-thread", FLAG_BOOL, OPTION(per[PLACE_THREAD]), NULL, "a count for each thread" },\
	{ 0, "no-merge", FLAG_BOOL, VIEW(layout.splits_boxes), NULL,                               \
	  "a count for each box of an uncore PMU" },                                               \
	{ 0, "hybrid-merge", FLAG_BOOL, VIEW(layout.merges_cores), NULL,                           \
	  "one count for all kinds of core" },                                                     \
	{ 0, "no-scale", FLAG_BOOL, VIEW(is_raw), NULL,                                            \
	  "do not scale the counts of events that were multiplexed" },                             \
	{ 0, "metric-only", FLAG_BOOL, VIEW(shows_only_figures), NULL,                             \
	  "print only the derived figures, side by side" },                                        \
	{ 'x', "field-separator", FLAG_STRING, OPTION(separator), "TEXT",                          \
	  "print CSV, with this between the fields" },                                             \
	{ 'j', "json-output", FLAG_BOOL, OPTION(json), NULL, "print a line of JSON for each count" }, \
	{ 'B', "big-num", FLAG_CHOICE, OPTION(big_numbers), NULL,                                  \
	  "group digits as the locale does (the default in text)" }
/* clang-format on */

static const struct flag stat_flags[] = {
	COUNTING_FLAG_ROWS,
	VIEW_FLAG_ROWS,
	{ 'G', "cgroup", FLAG_STEP_WITH_VALUE, CAPTURE(events), "CGROUPS",
	  "count one cgroup, or one for each event in turn; implies -a" },
	{ 0, "for-each-cgroup", FLAG_STRING, COUNTING(stat.each_cgroup), "CGROUPS",
	  "count every event in each of these, which may be regular expressions; implies -a" },
	{ 'r', "repeat", FLAG_NUMBER, COUNTING(runs), "N",
	  "run so often, and print the mean and its error; 0 prints each run, for ever" },
	{ 0, "table", FLAG_BOOL, VIEW(lists_runs), NULL, "with -r, list the time of each run" },
	{ 'o', "output", FLAG_STRING, OPTION(output), "FILE",
	  "where to print the counts (default: standard error)" },
	{ 0, "append", FLAG_BOOL, COUNTING(output.appends), NULL, "add to the end of that file" },
	{ 0, "log-fd", FLAG_NUMBER, COUNTING(output.fd), "N", "print the counts to a descriptor" },
	{ 0 },
};

static const struct flag record_flags[] = {
	COUNTING_FLAG_ROWS,
	VIEW_FLAG_ROWS,
	{ 'o', "output", FLAG_STRING, COUNTING(recording), "FILE",
	  "where to write, or - for standard output (default: perf.data)" },
	{ 0 },
};

static const struct flag report_flags[] = { VIEW_FLAG_ROWS, { 0 } };

static struct error *choose_places(const struct stat_flags *given, enum place_kind *places)
{
	*places = given->cache_level ? PLACE_CACHE : PLACE_WHOLE;
	for (enum place_kind kind = PLACE_THREAD; kind <= PLACE_NODE; kind++) {
		if (given->per[kind] && *places)
			return error_new(ERROR_USAGE, "-A and the --per flags exclude each other");
		if (given->per[kind])
			*places = kind;
	}
	return NULL;
}

static void free_locale(struct stat_view_options *view)
{
	if (view->locale)
		freelocale(view->locale);
}

static struct error *parse_view_flags(const struct stat_flags *given,
				      struct stat_view_options *view)
{
	*view = given->counting.view;
	if (given->json && given->separator)
		return error_new(ERROR_USAGE, "-j and -x exclude each other");
	if (given->separator && !*given->separator)
		return error_new(ERROR_USAGE, "-x needs a separator");
	view->form = given->json ? SHEET_JSON : given->separator ? SHEET_CSV : SHEET_NONE;
	if (view->form && given->big_numbers == CHOICE_YES)
		return error_new(ERROR_USAGE, "-B is for text, and cannot go with -x or -j");
	view->separator = strings_agree(given->separator, "\\t") ? "\t" : given->separator;
	view->groups_digits = given->big_numbers != CHOICE_NO;
	TRY(choose_places(given, &view->layout.places));
	view->layout.splits_boxes |= view->layout.places == PLACE_CPU;
	if (view->form)
		return NULL;
	errno = 0;
	view->locale = newlocale(LC_NUMERIC_MASK, "", (locale_t)0);
	return view->locale ? NULL : error_if_starved();
}

static struct error *parse_cache_level(const char *text, unsigned *level)
{
	if (!text || !*text)
		return NULL;
	if (!is_one_of(text[0], "Ll") || !is_one_of(text[1], "1234") || text[2])
		return error_new(ERROR_USAGE, "--per-cache takes L1, L2, L3 or L4, not '%s'", text);
	*level = (unsigned)(text[1] - '0');
	return NULL;
}

static struct error *check_flags(const struct stat_flags *given,
				 const struct capture_options *capture)
{
	const struct counting_options *counting = &given->counting;

	if (capture->all_user && capture->all_kernel)
		return error_new(ERROR_USAGE, "--all-user cannot go with --all-kernel");
	if (counting->stat.counts_nothing && (capture->event_count || counting->stat.detail))
		return error_new(ERROR_USAGE, "-n counts nothing, so it cannot go with -e or -d");
	if (counting->stat.each_cgroup && capture->cgroups)
		return error_new(ERROR_USAGE, "-G and --for-each-cgroup exclude each other");
	if (counting->interval_count && !counting->interval_ms)
		return error_new(ERROR_USAGE, "--interval-count needs -I");
	if (counting->view.lists_runs && counting->runs < 2)
		return error_new(ERROR_USAGE, "--table needs -r with two runs or more");
	if (given->output && counting->output.fd)
		return error_new(ERROR_USAGE, "-o and --log-fd exclude each other");
	return NULL;
}

static struct error *run_stat(struct invocation *invocation)
{
	const struct stat_flags *given = invocation->options;
	AUTO(capture_options_free) struct capture_options capture = { 0 };
	AUTO(free_locale) struct stat_view_options view = { 0 };
	struct counting_options options = given->counting;
	bool has_command = invocation->argument_count;

	TRY(parse_cache_level(given->cache_level, &options.stat.cache_level));
	TRY(capture_flags_parse(&given->capture, has_command && !options.stat.each_cgroup,
				&capture));
	TRY(check_flags(given, &capture));
	TRY(parse_view_flags(given, &view));
	/* Unlike `record`, perf's `stat` follows the children of -t, and names the CPUs of -C. */
	capture.no_inherit = given->capture.options.no_inherit;
	capture.target.all_cpus &= !capture.target.cpus;
	view.is_repeated = options.runs > 1;
	view.hides_zeros = view.layout.places == PLACE_THREAD && capture.target.all_cpus;
	view.labels_summary = options.sums_intervals && !given->no_csv_summary;

	options.common = invocation->common;
	options.stat.capture = capture;
	options.stat.places = view.layout.places;
	options.stat.is_stored = options.recording;
	options.view = view;
	options.command = has_command ? invocation->arguments : NULL;
	options.output.path = strings_agree(given->output, "-") ? NULL : given->output;
	options.output.is_silent =
		invocation->common->quiet || strings_agree(options.recording, "-");
	return counting_run(&options, &invocation->exit_status);
}

static struct error *run_report(struct invocation *invocation)
{
	AUTO(free_locale) struct stat_view_options view = { 0 };
	AUTO(input_close) struct input input = { 0 };
	struct fd_sink errors = fd_sink_on(STDERR_FILENO, "standard error");

	TRY(parse_view_flags(invocation->options, &view));
	TRY(common_open_input(invocation->common, NULL, &input));
	return stat_replay(input.stored.reader, view, &errors.sink);
}

#define QUIET_HELP FLAG_HELP({ "quiet", "print no counts, and no warnings" })

static const struct verb_example stat_examples[] = {
	{ "perfsym stat ./server --bench", "count a command's time, faults, cycles and branches" },
	{ "perfsym stat -r 10 -e cycles:u,instructions:u ./bench",
	  "take the mean of ten runs, with its error" },
	{ "sudo perfsym stat -e 'syscalls:sys_enter_*' -p 1234 sleep 5",
	  "count a running program's system calls for five seconds" },
	{ "sudo perfsym stat -a -A -I 1000 -e context-switches",
	  "watch each CPU's switches, second by second" },
	{ "perfsym stat -x, -o counts.csv make", "write CSV for another program" },
	{ 0 },
};

const struct verb stat_verb = {
	.name = "stat",
	.summary = "count events in a command, running processes or the whole system",
	.synopsis = "[COMMAND [ARGUMENT...]]",
	.description =
		"Counts events until COMMAND ends, or else until the counted processes end or "
		"Ctrl-C, and prints them to standard error as `perf stat` does. The exit status is "
		"the command's.\n"
		"Events are named as for `record`, and `list` shows them. There are also "
		"duration_time, user_time and system_time. An event that this machine lacks is <not "
		"supported>, and one whose counter never ran is <not counted>.\n"
		"If there are more events than hardware counters, the kernel takes turns. Such a "
		"count is scaled up to the whole time, and ends with the share that was measured.\n",
	.examples = stat_examples,
	.flags = stat_flags,
	.options_size = sizeof(struct stat_flags),
	.default_options = &(const struct stat_flags){ .counting.runs = 1 },
	.common_help = QUIET_HELP,
	.takes_command = true,
	.run = run_stat,
};

const struct verb stat_record_verb = {
	.name = "stat record",
	.summary = "count events, and keep the counts in a recording",
	.synopsis = "[COMMAND [ARGUMENT...]]",
	.description =
		"Counts as `stat` does, and also writes each CPU's or thread's readings, for "
		"`stat report` and `script`. perf reads them too.\n",
	.examples = (const struct verb_example[]){ { "sudo perfsym stat record -a -I 1000 sleep 60",
						     "keep a minute of counts, second by second" },
						   { 0 } },
	.flags = record_flags,
	.options_size = sizeof(struct stat_flags),
	.default_options =
		&(const struct stat_flags){ .counting = { .runs = 1, .recording = "perf.data" } },
	.common_help = QUIET_HELP,
	.takes_command = true,
	.run = run_stat,
};

const struct verb stat_report_verb = {
	.name = "stat report",
	.summary = "print the counts of a recording",
	.description =
		"Prints what `stat record` kept, to standard error as `stat` does. The counts "
		"of CPUs can be added up in another way than they were then.\n",
	.examples = (const struct verb_example[]){ { "perfsym stat report --per-core",
						     "the counts of perf.data, core by core" },
						   { 0 } },
	.flags = report_flags,
	.options_size = sizeof(struct stat_flags),
	.common_flags = FLAGS_INPUT | FLAGS_DUMP,
	.run = run_report,
};
