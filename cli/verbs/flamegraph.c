/* perfsym flamegraph: recordings as one HTML page, or as a picture. */
#include "output/flamegraph/flamegraph.h"

#include <limits.h>

#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/view_output.h"
#include "diff/flame_judge.h"

/* The limits on boxes without --max-boxes. A browser draws every box of a picture at once. */
#define USUAL_BOXES UINT_MAX
#define PAGE_BOXES 400000
#define PICTURE_BOXES 50000

struct flamegraph_options {
	const char *output, *format, *title;
	bool diff, by_name;
	enum flag_choice annotate;
	unsigned max_listings, max_boxes;
};

struct flamegraph_job {
	const struct flamegraph_options *options;
	struct input_paths paths;
	struct input_set *inputs;
	struct merged_profile merged;
	struct flamegraph graph;
	struct profile_visitor observer;
	struct page_codes codes;
	struct flame_judge judge;
	struct strings annotate_flags;
	struct text title;
	bool has_source;
};

static void job_free(struct flamegraph_job *job)
{
	text_free(&job->title);
	vec_free(&job->annotate_flags.list);
	flame_judge_free(&job->judge);
	page_codes_free(&job->codes);
	flamegraph_free(&job->graph);
	merged_profile_free(&job->merged);
	input_set_close(job->inputs);
	input_paths_free(&job->paths);
}

static struct error *open_inputs(struct flamegraph_job *job, const struct invocation *invocation)
{
	bool is_diff = job->options->diff;

	TRY(is_diff ? compared_paths(invocation, &job->paths)
		    : merged_paths(invocation, &job->paths));
	if (is_diff && job->paths.list.count != 2)
		return error_new(ERROR_USAGE, "--diff compares two recordings");
	if (job->options->by_name && !is_diff)
		return error_new(ERROR_USAGE, "--by-name needs --diff");
	return common_open_inputs(invocation->common, &job->paths, &job->inputs);
}

static struct error *check_both_sides(const struct flamegraph *graph)
{
	bool has_samples[2] = { false, false };

	vec_for_each(track, &graph->paths.tracks)
		has_samples[(*track)->recording] |= (*track)->event == graph->event;
	if (has_samples[0] && has_samples[1])
		return NULL;
	return error_new(ERROR_NOT_FOUND, "%s has no samples of %s",
			 graph->paths.merged->recordings.items[has_samples[0]].path,
			 graph->event->name);
}

static struct error *make_title(struct flamegraph_job *job)
{
	const struct merged_recording *recordings = job->merged.recordings.items;
	size_t count = job->merged.recordings.count;

	text_put_safe(&job->title, job->options->title ?: recordings[0].path);
	if (!job->options->title && count == 2)
		text_printf(&job->title, " %s %s", job->options->diff ? "\u2192" : "+",
			    recordings[1].path);
	if (!job->options->title && count > 2)
		text_printf(&job->title, " and %zu more", count - 1);
	job->graph.title = text_string(&job->title);
	return text_error(&job->title);
}

static struct error *observe(struct profile_visitor *visitor, size_t recording,
			     const struct profile *profile)
{
	struct flamegraph_job *job = container_of(visitor, struct flamegraph_job, observer);

	TRY(page_codes_add(&job->codes, recording, profile));
	return job->options->diff ? flame_judge_add(&job->judge, profile) : NULL;
}

/* A page needs more than a picture: times, code, and for a difference `diff`'s verdicts. */
static struct error *plan_page(struct flamegraph_job *job, const struct common_options *common,
			       struct profile_options *counting)
{
	const struct flamegraph_options *options = job->options;
	struct flamegraph *graph = &job->graph;

	counting->keeps_activity = true;
	if (options->diff)
		flame_judge_init(&job->judge, job->paths.list.items, options->by_name, counting);
	job->observer.visit = observe;
	job->merged.observer = &job->observer;
	job->codes.merged = &job->merged;
	graph->is_private = options->annotate == CHOICE_NO;
	TRY(common_spell_flags(common,
			       FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES | FLAGS_SOURCE_TEXT,
			       &job->paths.arena, &job->annotate_flags));
	graph->activity = &job->merged.activity;
	graph->codes = &job->codes;
	graph->judgement = &job->judge.judgement;
	graph->annotate_flags = job->annotate_flags.list.items;
	graph->annotate_flag_count = job->annotate_flags.list.count;
	graph->max_listings = graph->is_private ? 0 : options->max_listings;
	return NULL;
}

static struct error *draw(struct flamegraph_job *job, const struct common_options *common,
			  bool is_svg, struct sink *sink)
{
	const struct flamegraph_options *options = job->options;
	struct flamegraph *graph = &job->graph;
	struct input_plan plan = { common_stack_options(common, job->inputs, false) };

	graph->is_diff = options->diff;
	graph->max_boxes = options->max_boxes != USUAL_BOXES ? options->max_boxes
			   : is_svg			     ? PICTURE_BOXES
							     : PAGE_BOXES;
	if (!is_svg)
		TRY(plan_page(job, common, &plan.profile));
	TRY(input_set_merge(job->inputs, &plan, &job->merged));
	TRY(make_title(job));
	/* A page holds every event, so it needs no note about the others. */
	TRY(event_set_choose_one(&job->merged.events, common->selection.event,
				 is_svg ? console_notifier() : NULL, &graph->event));
	TRY(flamegraph_prepare(graph, &job->merged, options->by_name));
	if (options->diff)
		TRY(check_both_sides(graph));
	if (is_svg)
		return flamegraph_write_svg(graph, sink);
	if (options->diff)
		TRY(flame_judge_finish(&job->judge, &graph->paths));
	return flamegraph_write_page(graph, sink, &job->has_source);
}

static struct error *run_flamegraph(struct invocation *invocation)
{
	const struct flamegraph_options *options = invocation->options;
	AUTO(view_output_close) struct view_output output = { 0 };
	AUTO(job_free)
	struct flamegraph_job job = { options,
				      .merged.events.wanted = invocation->common->selection.event };
	const char *format = options->format, *path = options->output;
	bool is_svg = format ? streq(format, "svg")
			     : path && (ends_with(path, ".svg") || ends_with(path, ".svg.gz"));

	if (format && !is_svg && !streq(format, "html"))
		return error_new(ERROR_USAGE, "--format must be html or svg");
	if (!path)
		path = is_svg ? "flamegraph.svg" : "flamegraph.html";

	TRY(open_inputs(&job, invocation));
	TRY(view_output_open(path, false, &job.paths, &output));
	output.gzip.pool = input_set_pool(job.inputs);
	TRY(draw(&job, invocation->common, is_svg, output.sink));
	input_set_warn(job.inputs);
	TRY(view_output_commit(&output));
	if (!options->output)
		notify(console_notifier(), NOTICE_NOTE, "wrote %s", path);
	if (job.has_source)
		notify(console_notifier(), NOTICE_NOTE,
		       "the page holds source text; --no-annotate leaves it out");
	return NULL;
}

#define OPTION(member) offsetof(struct flamegraph_options, member)

static const struct flag flags[] = {
	{ 'o', "output", FLAG_STRING, OPTION(output), "FILE",
	  "write here; - is standard output (default: flamegraph.html)" },
	{ 0, "format", FLAG_STRING, OPTION(format), "FORMAT",
	  "html or svg (default: by the name of the output)" },
	{ 0, "title", FLAG_STRING, OPTION(title), "TEXT",
	  "the heading (default: the input's name)" },
	{ 0, "diff", FLAG_BOOL, OPTION(diff), NULL,
	  "colour the second recording by how it differs from the first" },
	{ 0, "by-name", FLAG_BOOL, OPTION(by_name), NULL,
	  "with --diff, ignore the names of files and threads" },
	{ 0, "annotate", FLAG_CHOICE, OPTION(annotate), NULL,
	  "put source and disassembly in the page; --no-annotate keeps them private" },
	{ 0, "max-listings", FLAG_NUMBER, OPTION(max_listings), "N",
	  "annotate the N hottest functions (default: 100)" },
	{ 0, "max-boxes", FLAG_NUMBER, OPTION(max_boxes), "N",
	  "beyond N boxes, a page drops the callers of the rarest stacks (default: 400000), and a "
	  "picture its deepest rows (default: 50000)" },
	{ 0 },
};

static const struct flamegraph_options defaults = { .max_listings = 100, .max_boxes = USUAL_BOXES };

static const struct verb_example examples[] = {
	{ "perfsym flamegraph -o profile.html", "explore perf.data in a browser" },
	{ "perfsym flamegraph --comms postgres -o postgres.svg", "draw one program" },
	{ "perfsym flamegraph --diff before.data after.data", "see what a change did" },
	{ 0 },
};

const struct verb flamegraph_verb = {
	.name = "flamegraph",
	.summary = "draw a flame graph: one interactive page with annotated code, or an SVG",
	.synopsis = "[FILE...]",
	.description =
		"Writes one HTML page that needs no network: a timeline of threads, a graph, "
		"a table of functions with their callers and callees, and the source and disassembly "
		"of the hottest ones. Its address keeps the view. The page says what it left out to "
		"stay small.\n"
		"Several recordings are merged. With --diff, boxes have their widths from the "
		"second, and are red where their share grew and blue where it shrank; the "
		"recordings default to perf.data.old and perf.data.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(defaults),
	.default_options = &defaults,
	.common_flags = FLAGS_INPUT | FLAGS_MERGE | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES |
			FLAGS_STACKS | FLAGS_SOURCE_TEXT | FLAGS_EVENTS,
	.common_help = FLAG_HELP(
		MERGED_INPUT_HELP,
		{ "event",
		  "the event to draw, or to open the page on, such as offcpu-time (default: wall-time after record --off-cpu, or else the first)" },
		{ "inline",
		  "show inlined functions in stacks (default: only if a recording was made "
		  "with --call-graph dwarf)" }),
	.run = run_flamegraph,
};
