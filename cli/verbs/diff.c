/* perfsym diff: how recordings differ from a baseline, and whether that is a regression. */
#include <errno.h>
#include <stdio.h>

#include "cli/console.h"
#include "cli/flags/table.h"
#include "cli/inputs.h"
#include "diff/diff_sheet.h"
#include "diff/diff_table.h"

struct diff_verb_options {
	const char *compute, *order, *sort, *separator, *percentage, *comms, *fail_above;
	struct strings before, after;
	bool baseline_only, periods, formulas, children, csv, json;
};

/* What the flags and the arguments ask for. */
struct diff_request {
	struct input_paths paths;
	VEC(struct compared_side) sides;
	const char **times; /* by recording */
	struct diff_style style;
	enum sheet_form form;
	struct regression_gate gate;
};

static void request_free(struct diff_request *request)
{
	input_paths_free(&request->paths);
	vec_free(&request->sides);
}

static struct error *take_repeats(const struct invocation *invocation, struct diff_request *request)
{
	const struct diff_verb_options *options = invocation->options;
	struct input_paths *paths = &request->paths;

	if (invocation->argument_count || invocation->common->inputs.list.count)
		return error_new(
			ERROR_USAGE,
			"'%s' is on neither side; give each run its own --before or --after, "
			"name a folder, or quote a pattern, as in --before 'old*.data'",
			invocation->arguments[0] ?: invocation->common->inputs.list.items[0]);
	if (!options->before.list.count || !options->after.list.count)
		return error_new(ERROR_USAGE, "--before and --after need each other");
	TRY(repeated_paths("--before", &options->before, paths));

	size_t before = paths->list.count;

	TRY(repeated_paths("--after", &options->after, paths));
	TRY(vec_push(&request->sides, (struct compared_side){ paths->list.items, before }));
	return vec_push(&request->sides, (struct compared_side){ paths->list.items + before,
								 paths->list.count - before });
}

static struct error *take_sides(const struct invocation *invocation, struct diff_request *request)
{
	const struct diff_verb_options *options = invocation->options;

	if (options->before.list.count || options->after.list.count)
		return take_repeats(invocation, request);
	TRY(compared_paths(invocation, &request->paths));
	vec_for_each(path, &request->paths.list)
		TRY(vec_push(&request->sides, (struct compared_side){ path, 1 }));
	return NULL;
}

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

static struct error *take_style(const struct invocation *invocation, struct diff_request *request)
{
	const struct diff_verb_options *options = invocation->options;
	bool is_perfs = options->compute || options->order || options->periods || options->formulas;
	const char *order = options->order ?: "1";
	int64_t column;

	if (!take_integer(&order, '\0', &column) || (uint64_t)column >= request->sides.count)
		return error_new(ERROR_USAGE, "--order must be from 0 to %zu",
				 request->sides.count - 1);
	TRY(separator_flag_check(options->separator));
	TRY(sheet_form_choose(options->csv, options->json, options->separator, &request->form));
	if (is_perfs && request->form != SHEET_NONE)
		return error_new(ERROR_USAGE, "-c, -o, -p and -F shape perf's table, and not --%s",
				 options->csv ? "csv" : "json");
	request->style = (struct diff_style){
		.order = (size_t)column,
		.shows_changes = !is_perfs && !options->separator,
		.baseline_only = options->baseline_only,
		.periods = options->periods,
		.formulas = options->formulas,
		.separator = options->separator,
		.color = console_wants_color() && !options->separator,
		.no_headers = invocation->common->quiet,
	};
	return parse_method(options->compute ?: "delta-abs", &request->style);
}

static struct error *take_times(const char *flag, struct diff_request *request)
{
	struct arena *arena = &request->paths.arena;

	request->times = TRY_ALLOC(arena_array(arena, request->paths.list.count, sizeof(char *)));
	return sides_split_times(request->sides.items, request->sides.count, flag, arena,
				 request->times);
}

static bool needs_estimates(const struct diff_request *request)
{
	return request->style.shows_changes || request->gate.is_set;
}

struct comparing_visitor {
	struct profile_visitor visitor;
	struct histogram_comparison *comparison;
	const struct table_plan *plan;
	bool needs_whole_runs;
};

static struct error *add_to_comparison(struct profile_visitor *visitor, size_t recording,
				       const struct profile *profile)
{
	struct comparing_visitor *comparing =
		container_of(visitor, struct comparing_visitor, visitor);
	const struct table_plan *plan = comparing->plan;
	const struct filter_options *filter = &plan->request.filter;
	/* A pattern that sees callers on one side alone would find a change in anything. */
	bool compares_stacks =
		plan->traits.has_stacks && (filter->focus || filter->ignore || filter->hide);

	if ((plan->request.children || compares_stacks) &&
	    !recording_traits_of(session_info(profile->session)).has_stacks)
		return error_new(ERROR_USAGE,
				 "%s needs call chains, and %s has none; record with -g",
				 plan->request.children ? "--children" : "a pattern",
				 comparison_path(comparing->comparison, recording));
	/* What is missing would make a regression, or hide one. */
	if (comparing->needs_whole_runs && session_info(profile->session)->is_incomplete)
		return error_new(ERROR_BAD_INPUT,
				 "--fail-above has no verdict: %s is cut short or damaged",
				 comparison_path(comparing->comparison, recording));
	return comparison_add(comparing->comparison, profile, &comparing->plan->histogram);
}

/* The comparison borrows its keys from `table`. */
static struct error *compare(const struct invocation *invocation,
			     const struct diff_request *request, struct table_plan *table,
			     struct histogram_comparison *comparison)
{
	const struct diff_verb_options *options = invocation->options;
	const struct common_options *common = invocation->common;
	AUTO(input_set_closep) struct input_set *inputs = NULL;
	struct comparing_visitor comparing = {
		{ add_to_comparison }, comparison, table, request->gate.is_set
	};
	struct table_plan_request wanted = {
		TABLE_COMPARED,
		options->sort,
		.filter = common->filter,
		.selection = common->selection,
		.children = options->children,
		/* Under dso,sym all waits would be one row, in which none could be told from noise.
		 */
		.blames_waits = needs_estimates(request) && !options->sort &&
				!common->selection.event && !options->children,
		.periods = needs_estimates(request) ? DISTRIBUTION_EXTREMES : DISTRIBUTION_NONE,
	};
	const struct input *first;

	wanted.filter.comms = options->comms;
	TRY(percentage_flag_parse(options->percentage, &wanted.is_relative));
	TRY(common_open_inputs(common, &request->paths, &inputs));
	TRY(input_set_peek(inputs, 0, &first));
	TRY(table_plan_init(table, &wanted, input_set_traits(inputs), first->info));
	table_plan_for_text(table);

	struct input_plan plan = { table_session_options(common, table), .table = table,
				   .times = request->times };

	comparison->sides = request->sides.items;
	comparison->side_count = request->sides.count;
	comparison->events.wanted = common->selection.event;
	TRY(input_set_read(inputs, &plan, &comparing.visitor));
	input_set_warn(inputs);
	return NULL;
}

static struct error *print_comparison(const struct diff_request *request,
				      const struct judgement *judgement)
{
	struct error *error =
		request->form == SHEET_NONE
			? diff_table_print(judgement, &request->style, console_paged_output())
			: diff_sheet_write(judgement, &request->style, &request->gate,
					   request->form, console_output());

	/* A reader that has seen enough must not keep the gate from its verdict. */
	if (!error || error->errnum != EPIPE)
		return error;
	error_free(error);
	return NULL;
}

/* The findings are the reason for the exit status, so -q leaves them, and they follow the pager. */
static struct error *apply_gate(struct invocation *invocation, const struct regression_gate *gate,
				struct judgement *judgement)
{
	AUTO(text_free) struct text findings = { 0 };

	TRY(gate_check(gate, judgement, console_notifier(), &findings));
	if (!findings.size)
		return NULL;
	console_finish();
	for (struct slice rest = slice_of(text_string(&findings)); rest.size;) {
		struct slice line = slice_cut(&rest, '\n');

		fprintf(stderr, "perfsym: %.*s\n", SLICE_ARGS(line));
	}
	invocation->exit_status = EXIT_MISMATCH;
	return NULL;
}

static struct error *run_diff(struct invocation *invocation)
{
	const struct diff_verb_options *options = invocation->options;
	AUTO(request_free) struct diff_request request = { 0 };
	AUTO(table_plan_free) struct table_plan table = { 0 };
	AUTO(comparison_free) struct histogram_comparison comparison = { 0 };
	AUTO(judgement_free) struct judgement judgement = { 0 };

	TRY(gate_parse(options->fail_above, &request.gate));
	TRY(take_sides(invocation, &request));
	TRY(take_style(invocation, &request));
	TRY(take_times(invocation->common->filter.times ?: "", &request));
	TRY(compare(invocation, &request, &table, &comparison));
	TRY(judgement_init(&judgement, &comparison, console_notifier()));
	if (needs_estimates(&request))
		TRY(judgement_estimate(&judgement, console_notifier()));
	TRY(print_comparison(&request, &judgement));
	return apply_gate(invocation, &request.gate, &judgement);
}

#define OPTION(member) offsetof(struct diff_verb_options, member)

static const struct flag flags[] = {
	{ 0, "before", FLAG_LIST, OPTION(before), "FILE",
	  "a run of the baseline, a folder of runs or a quoted pattern; may be repeated" },
	{ 0, "after", FLAG_LIST, OPTION(after), "FILE",
	  "a run after the change, a folder of runs or a quoted pattern; may be repeated" },
	{ 0, "fail-above", FLAG_STRING, OPTION(fail_above), "PERCENT",
	  "exit with 3 if the total, or a row with over 1% of it, is slower by more than this "
	  "with confidence" },
	{ 0, "children", FLAG_BOOL, OPTION(children), NULL,
	  "count each function with its callees" },
	{ 0, "json", FLAG_BOOL, OPTION(json), NULL, "write JSON" },
	{ 0, "csv", FLAG_BOOL, OPTION(csv), NULL, "write CSV" },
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
	{ "perfsym diff --before old/ --after new/ --fail-above 10%",
	  "judge repeated runs, and fail on a regression" },
	{ "perfsym diff -s symbol v1.data v2.data", "compare programs whose file names differ" },
	{ "perfsym diff -c ratio -p before.data after.data",
	  "print perf's table of periods and their ratios" },
	{ 0 },
};

const struct verb diff_verb = {
	.name = "diff",
	.summary = "compare recordings by symbol, across rebuilds and KASLR",
	.synopsis = "[[BASELINE] FILE...]",
	.description =
		"Shows each function's share of the baseline and its time, and how they changed in each "
		"of the other recordings. Every recording is resolved on its own and matched by name, so "
		"addresses may differ. The recordings default to perf.data.old and perf.data.\n"
		"Each change has a confidence interval, and is marked as noise if that holds zero. One "
		"recording a side shows only the noise of sampling, so give several runs of the same "
		"work with --before and --after. With -c, -o, -p, -F or -t the table is perf's, without "
		"these columns.\n"
		"--time takes one range for all, or one for each side between colons. For a picture, "
		"use flamegraph --diff.\n",
	.describe_more = help_put_diff_keys,
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct diff_verb_options),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES | FLAGS_EVENTS,
	.common_help = FLAG_HELP(
		{ "input", "a recording or archive, the baseline first; - is standard input "
			   "(default: perf.data.old and perf.data)" }),
	.run = run_diff,
};
