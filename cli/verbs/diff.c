/* perfsym diff: how the profiles of several recordings differ from that of the first. */
#include <errno.h>

#include "cli/console.h"
#include "cli/flags/table.h"
#include "cli/inputs.h"
#include "diff/diff_table.h"

struct diff_verb_options {
	const char *compute, *order, *sort, *separator, *percentage, *comms;
	bool baseline_only, periods, formulas;
};

/* Takes a number and the `end` after it off `text`. */
static bool take_integer(const char **text, char end, int64_t *value)
{
	char *after;

	errno = 0;
	*value = strtoll(*text, &after, 10);
	if (errno || after == *text || *after != end)
		return false;
	*text = after + 1;
	return true;
}

static struct error *parse_method(const char *name, struct diff_style *style)
{
	if (streq(name, "delta-abs")) {
		style->method = DIFF_DELTA_ABS;
	} else if (streq(name, "delta")) {
		style->method = DIFF_DELTA;
	} else if (streq(name, "ratio")) {
		style->method = DIFF_RATIO;
	} else {
		const char *weights = starts_with(name, "wdiff:") ? name + strlen("wdiff:") : "";

		style->method = DIFF_WEIGHTED;
		if (!take_integer(&weights, ',', &style->weights[0]) ||
		    !take_integer(&weights, '\0', &style->weights[1]))
			return error_new(
				ERROR_USAGE,
				"--compute must be delta-abs, delta, ratio or wdiff:W1,W2");
	}
	return NULL;
}

static struct error *make_style(const struct invocation *invocation, size_t recording_count,
				struct diff_style *style)
{
	const struct diff_verb_options *options = invocation->options;
	const char *order = options->order ?: "1";
	int64_t column;

	if (!take_integer(&order, '\0', &column) || (uint64_t)column >= recording_count)
		return error_new(ERROR_USAGE, "--order must be from 0 to %zu", recording_count - 1);
	TRY(separator_flag_check(options->separator));
	*style = (struct diff_style){
		.order = (size_t)column,
		.baseline_only = options->baseline_only,
		.periods = options->periods,
		.formulas = options->formulas,
		.separator = options->separator,
		.color = console_wants_color() && !options->separator,
		.no_headers = invocation->common->quiet,
	};
	return parse_method(options->compute ?: "delta-abs", style);
}

/* --time may hold a range for each recording, between colons. A missing range is NULL. */
static struct error *split_times(const char *flag, size_t count, struct arena *arena,
				 const char *const **result)
{
	const char **times = TRY_ALLOC(arena_array(arena, count, sizeof(*times)));
	struct slice all = slice_of(flag ?: ""), rest = all;

	for (size_t i = 0; flag && i < count; i++) {
		struct slice range = strchr(flag, ':') ? slice_cut(&rest, ':') : all;

		if (range.size)
			times[i] = TRY_ALLOC(arena_string(arena, range.data, range.size));
	}
	*result = times;
	return NULL;
}

struct comparing_visitor {
	struct profile_visitor visitor;
	struct histogram_comparison *comparison;
	const struct table_plan *plan;
};

static struct error *add_to_comparison(struct profile_visitor *visitor, size_t recording UNUSED,
				       const struct profile *profile)
{
	struct comparing_visitor *comparing =
		container_of(visitor, struct comparing_visitor, visitor);

	return comparison_add(comparing->comparison, profile, &comparing->plan->histogram);
}

static struct error *run_diff(struct invocation *invocation)
{
	const struct diff_verb_options *options = invocation->options;
	const struct common_options *common = invocation->common;
	AUTO(input_paths_free) struct input_paths paths = { 0 };
	AUTO(table_plan_free) struct table_plan table = { 0 };
	AUTO(input_set_closep) struct input_set *inputs = NULL;
	AUTO(comparison_free) struct histogram_comparison comparison = { 0 };
	struct comparing_visitor comparing = { { add_to_comparison }, &comparison, &table };
	struct table_plan_request request = { TABLE_COMPARED, options->sort,
					      .filter = common->filter,
					      .selection = common->selection };
	const struct input *first;
	struct diff_style style;

	TRY(percentage_flag_parse(options->percentage, &request.is_relative));
	TRY(compared_paths(invocation, &paths));
	TRY(make_style(invocation, paths.list.count, &style));
	TRY(common_open_inputs(common, &paths, &inputs));
	TRY(input_set_peek(inputs, 0, &first));
	request.filter.comms = options->comms;
	TRY(table_plan_init(&table, &request, input_set_traits(inputs), first->info));
	table_plan_for_text(&table);

	struct input_plan plan = { table_session_options(common, &table), .table = &table };

	TRY(split_times(common->filter.times, paths.list.count, &paths.arena, &plan.times));
	comparison.events.wanted = common->selection.event;
	comparison.recording_count = paths.list.count;
	TRY(input_set_read(inputs, &plan, &comparing.visitor));
	input_set_warn(inputs);
	return diff_table_print(&comparison, &style, console_notifier(), console_paged_output());
}

#define OPTION(member) offsetof(struct diff_verb_options, member)

static const struct flag flags[] = {
	{ 'c', "compute", FLAG_STRING, OPTION(compute), "METHOD",
	  "delta-abs (the default), delta, ratio or wdiff:W1,W2" },
	{ 's', "sort", FLAG_STRING, OPTION(sort), "KEYS", "what to match by (default: dso,sym)" },
	{ 'o', "order", FLAG_STRING, OPTION(order), "N",
	  "sort by this recording's column; 0 is the baseline (default: 1)" },
	{ 'b', "baseline-only", FLAG_BOOL, OPTION(baseline_only), NULL,
	  "leave out what the baseline did not sample" },
	{ 'p', "period", FLAG_BOOL, OPTION(periods), NULL, "show the periods" },
	{ 'F', "formula", FLAG_BOOL, OPTION(formulas), NULL, "show how each result was computed" },
	{ 't', "field-separator", FLAG_STRING, OPTION(separator), "TEXT",
	  "put this between columns, with no padding" },
	{ 0, "percentage", FLAG_STRING, OPTION(percentage), "relative|absolute",
	  "whether 100% is what the filters pass, or all samples (the default)" },
	{ 'C', "comms", FLAG_STRING, OPTION(comms), "LIST", "only threads with these names" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "perfsym diff", "compare perf.data.old with perf.data" },
	{ "perfsym diff -s symbol v1.data v2.data", "compare programs whose file names differ" },
	{ "perfsym diff -c ratio -p before.data after.data", "compare periods instead of shares" },
	{ 0 },
};

const struct verb diff_verb = {
	.name = "diff",
	.summary = "compare recordings by symbol, across rebuilds and KASLR",
	.synopsis = "[[BASELINE] FILE...]",
	.description =
		"Shows each function's share of the baseline, and how it changed in each of the "
		"other recordings. Every recording is resolved on its own and matched by name, so "
		"addresses may differ. The recordings default to perf.data.old and perf.data.\n"
		"--time takes one range for all, or one for each between colons. For a picture, "
		"use flamegraph --diff.\n",
	.describe_more = help_put_diff_keys,
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct diff_verb_options),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES | FLAGS_EVENTS,
	.common_help = FLAG_HELP(
		{ "input", "a recording or archive, the baseline first; - is standard input "
			   "(default: perf.data.old and perf.data)" }),
	.unsupported = "-D --dump-raw-trace -m --modules --cycles-hist --stream",
	.run = run_diff,
};
