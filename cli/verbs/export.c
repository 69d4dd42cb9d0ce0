/* perfsym export: recordings in the formats of other viewers, or as rows for SQL. */
#include "output/export/export.h"

#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/view_output.h"
#include "dataset/dataset.h"

struct export_options {
	const char *format, *output;
	struct strings labels;
};

static struct error *export_to_dataset(struct invocation *invocation)
{
	const struct export_options *options = invocation->options;
	AUTO(dataset_labels_free) struct dataset_labels labels = { 0 };
	AUTO(input_paths_free) struct input_paths paths = { 0 };
	AUTO(input_set_closep) struct input_set *inputs = NULL;

	if (!options->output || !*options->output || streq(options->output, "-"))
		return error_new(ERROR_USAGE, "a data set is a folder; name it with -o");
	if (strstr(options->output, "://"))
		return error_new(ERROR_USAGE,
				 "-o takes a folder, not a URL; export, and then copy it to %s",
				 options->output);
	vec_for_each(label, &options->labels.list)
		TRY(dataset_labels_add(&labels, *label));
	TRY(merged_paths(invocation, &paths));
	TRY(common_open_inputs(invocation->common, &paths, &inputs));

	AUTO_FREE struct output_options *files =
		TRY_ALLOC(calloc(paths.list.count, sizeof(*files)));

	for (size_t i = 0; i < paths.list.count; i++)
		TRY(view_output_options(&paths.list.items[i], 1, &files[i]));
	return dataset_add(&(struct dataset_request){
		.root = options->output,
		.inputs = inputs,
		.paths = &paths,
		.files = files,
		.labels = &labels,
		.session = common_stack_options(invocation->common, inputs, true),
	});
}

static struct error *export_to_file(struct invocation *invocation)
{
	const struct export_options *options = invocation->options;
	const char *event = invocation->common->selection.event;
	AUTO(view_output_close) struct view_output output = { 0 };
	AUTO(input_paths_free) struct input_paths paths = { 0 };
	struct sample_keys labels = { 0 };
	AUTO(input_set_closep) struct input_set *inputs = NULL;
	AUTO(merged_profile_free)
	struct merged_profile merged = { .events.wanted = event };
	const struct export_format *format;

	TRY(export_format_find(options->format, &format));
	TRY(merged_paths(invocation, &paths));
	TRY(common_open_inputs(invocation->common, &paths, &inputs));
	TRY(view_output_open(options->output ?: "-", format->is_gzipped, &paths, &output));
	output.gzip.pool = input_set_pool(inputs);

	struct input_plan plan = {
		.session = common_stack_options(invocation->common, inputs, format->has_lines),
		.profile = format->counting,
	};

	if (format->has_markers && input_set_traits(inputs).has_tracepoints)
		TRY(export_plan_markers(&labels, &plan.profile));
	merged.has_only_totals = format->is_streamed;
	TRY(input_set_merge(inputs, &plan, &merged));
	TRY(format->write(&(struct export_request){ &merged, event, console_notifier() },
			  output.sink));
	input_set_warn(inputs);
	return view_output_commit(&output);
}

static struct error *run_export(struct invocation *invocation)
{
	const struct export_options *options = invocation->options;

	if (strings_agree(options->format, DATASET_FORMAT_NAME))
		return export_to_dataset(invocation);
	if (options->labels.list.count)
		return error_new(ERROR_USAGE, "--label needs --format " DATASET_FORMAT_NAME);
	return export_to_file(invocation);
}

#define OPTION(member) offsetof(struct export_options, member)

static const struct flag flags[] = {
	{ 0, "format", FLAG_STRING, OPTION(format), EXPORT_FORMAT_NAMES, "the viewer's format" },
	{ 'o', "output", FLAG_STRING, OPTION(output), "FILE",
	  "write here, gzipped if it ends in .gz (default: -, standard output); for parquet, the "
	  "data set's folder" },
	{ 0, "label", FLAG_LIST, OPTION(labels), "KEY=VALUE",
	  "for parquet, label every sample; may be repeated" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "perfsym export --format folded | flamegraph.pl > perf.svg",
	  "feed the FlameGraph scripts" },
	{ "perfsym export --format pprof -i a.data -i b.data -o fleet.pb.gz",
	  "merge two machines' recordings for go tool pprof" },
	{ "perfsym export --format pprof -o fleet.pb.gz recordings/",
	  "merge all the recordings in a folder" },
	{ "perfsym export --format firefox -o profile.json.gz", "for the Firefox Profiler" },
	{ "perfsym export --format parquet -o fleet --label version=1.4",
	  "add perf.data to a data set, for DuckDB or Spark" },
	{ 0 },
};

const struct verb export_verb = {
	.name = "export",
	.summary = "convert recordings to folded stacks, pprof, speedscope, Firefox or Parquet",
	.synopsis = "[FILE...]",
	.description =
		"Writes the resolved stacks in another viewer's format. Several recordings are "
		"merged, each resolved against its own kernel and programs.\n"
		"Folded stacks start with the thread's name and are weighted by period. pprof is "
		"gzipped, and has mappings, build-ids, lines, inlined calls and the labels host, "
		"process, thread, pid and tid. speedscope and firefox keep each thread's samples "
		"in time order.\n"
		"parquet merges nothing. It adds each recording to the tables samples and stacks of "
		"a data set, which any number of hosts may write at once. A recording that is there "
		"already is not added again, and it is an error if it was exported differently.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct export_options),
	.common_flags = FLAGS_INPUT | FLAGS_MERGE | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES |
			FLAGS_STACKS | FLAGS_EVENTS,
	.common_help = FLAG_HELP(
		MERGED_INPUT_HELP,
		{ "event",
		  "only this event, such as offcpu-time (default: all; for folded, wall-time or else the first)" },
		{ "inline",
		  "show inlined functions in stacks (default: only for pprof and parquet, or "
		  "if a recording was made with --call-graph dwarf)" }),
	.run = run_export,
};
