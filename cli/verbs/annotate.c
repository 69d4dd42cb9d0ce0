#include "cli/common.h"
#include "cli/console.h"
#include "cli/flags/annotation.h"
#include "cli/tui/browser.h"
#include "cli/verbs/annotate_types.h"
#include "recording/reading.h"
#include "recording/traits.h"

struct annotate_flags {
	const char *symbol, *syntax, *percent_type, *data_type;
	double percent_limit;
	enum flag_choice source, group, types;
	bool stdio, json, samples, period, line_summary, full_paths, raw_bytes, patched;
	bool tui, skip_missing, inlines;
};

/* The state of one run of `annotate`. */
struct annotate_job {
	const struct annotate_flags *options;
	const char *symbol; /* NULL for every sampled function */
	bool browses;
	struct annotation_options wanted;
	struct annotation_style style;

	struct input with_stacks; /* the second reading, if the first did not find `symbol` */
	struct profile *profile;
	struct annotator *annotator;
	struct function_list chosen;
	VEC(const struct event *) events;
	struct text text;
	struct json json;

	size_t shown, compared;
	struct table failed_objects; /* the objects that have been warned about */
};

static void job_free(struct annotate_job *job)
{
	annotator_destroy(job->annotator);
	profile_destroy(job->profile);
	input_close(&job->with_stacks);
	vec_free(&job->chosen.functions);
	vec_free(&job->events);
	text_free(&job->text);
	table_free(&job->failed_objects);
}

static struct error *parse_percent_type(const char *type, struct annotation_style *style)
{
	if (!type)
		return NULL;
	style->percent_of_all = streq(type, "global-period") || streq(type, "global-hits");
	style->percent_by_hits = streq(type, "local-hits") || streq(type, "global-hits");
	if (style->percent_of_all || style->percent_by_hits || streq(type, "local-period"))
		return NULL;
	return error_new(
		ERROR_USAGE,
		"--percent-type is local-period, local-hits, global-period or global-hits, "
		"not '%s'",
		type);
}

static struct error *parse_style(const struct annotate_flags *options,
				 struct annotation_style *style)
{
	if (options->samples && options->period)
		return error_new(ERROR_USAGE, "-n and --show-total-period exclude each other");
	*style = (struct annotation_style){
		.measure = options->samples  ? MEASURE_SAMPLES
			   : options->period ? MEASURE_PERIOD
					     : MEASURE_PERCENT,
		.line_summary = options->line_summary,
		.source_rows = options->source != CHOICE_NO,
		.full_paths = options->full_paths,
		.raw_bytes = options->raw_bytes,
		.color = console_wants_color(),
	};
	return parse_percent_type(options->percent_type, style);
}

/* A flag that shapes the listing implies text output, because the browser would ignore it. */
static bool wants_text(const struct annotate_flags *options)
{
	return options->stdio || options->json || options->samples || options->period ||
	       options->percent_type || options->percent_limit > 0 || options->line_summary ||
	       options->full_paths || options->raw_bytes || options->group == CHOICE_NO ||
	       options->data_type;
}

static struct error *choose_events(struct annotate_job *job, const struct profile *profile)
{
	const struct recording_info *info = session_info(profile->session);

	job->events.count = 0;
	for (size_t i = 0; i < profile->totals.count; i++)
		if (profile->totals.items[i].samples)
			TRY(vec_push(&job->events, info->events.items[i]));
	if (!job->events.count)
		return error_new(ERROR_NOT_FOUND, "%s has no samples to annotate", info->path);
	job->style.profile = profile;
	job->style.events = job->events.items;
	job->style.event_count = job->events.count;
	return NULL;
}

/* Runs a session, and replaces what an earlier one gave. */
static struct error *choose_functions(struct annotate_job *job, struct session *session)
{
	annotator_destroy(TAKE(job->annotator));
	profile_destroy(TAKE(job->profile));
	TRY(profile_collect(session, &(struct profile_options){ 0 }, &job->profile));
	TRY(choose_events(job, job->profile));
	TRY(annotator_create(job->profile, &job->wanted, &job->annotator));

	const struct function_samples *samples = annotator_functions(job->annotator);

	if (job->symbol)
		return find_functions(job->profile, samples, job->symbol, &job->chosen);
	vec_for_each(sampled, &samples->functions)
		if ((*sampled)->percent >= job->options->percent_limit || job->options->data_type)
			TRY(vec_push(&job->chosen.functions, (*sampled)->function));
	return NULL;
}

/*
 * Stacks are slow to resolve, and are needed only to find a symbol in an object without samples. So
 * they wait for a second reading, unless the recording can be read only once.
 */
static struct error *read_recording(struct annotate_job *job, struct input *input,
				    struct session_options options)
{
	bool can_read_again = source_can_be_opened_again(reader_source(input->stored.reader));
	bool may_need_stacks = job->symbol && recording_traits_of(input->info).has_stacks;

	options.selection.hides_helpers = true;
	options.resolve.stacks = may_need_stacks && !can_read_again;
	TRY(input_start(input, options));
	TRY(choose_functions(job, input->session));
	if (job->chosen.functions.count || !may_need_stacks || !can_read_again)
		return NULL;

	const struct catalog *first = session_catalog(input->session);

	options.resolve.stacks = true;
	options.pool = first->pool;
	options.search.store = first->lease.store;
	/* With no notifier, since the first opening has warned. */
	TRY(input_open(input->path, &(struct session_options){ .search = options.search },
		       &job->with_stacks));
	TRY(input_start(&job->with_stacks, options));
	return choose_functions(job, job->with_stacks.session);
}

/*
 * Reports a function that cannot be annotated, and consumes `cause`. That is an error only if no
 * other function was chosen or memory ran out. Otherwise it warns once for each object.
 */
static struct error *note_failure(struct annotate_job *job, const struct function *function,
				  struct error *cause)
{
	uintptr_t key = (uintptr_t)function->object;
	AUTO(error_freep)
	struct error *failure = error_wrap(cause, "cannot annotate %s in %s", function->name,
					   function_object_name(function));

	if (job->chosen.functions.count == 1 || failure->code == ERROR_NO_MEMORY)
		return TAKE(failure);
	if (job->options->skip_missing || table_get(&job->failed_objects, key)) {
		notify(console_notifier(), NOTICE_DETAIL, "%s", failure->message);
		return NULL;
	}
	notify(console_notifier(), NOTICE_WARNING, "%s", failure->message);
	return table_add(&job->failed_objects, key, function);
}

static struct error *put_for_each_event(struct annotate_job *job,
					const struct annotation *annotation)
{
	struct annotation_style style = job->style;

	style.event_count = 1;
	vec_for_each(event, &job->events) {
		style.events = event;
		TRY(annotation_put_text(&job->text, annotation, &style));
	}
	return NULL;
}

static struct error *put_function(struct annotate_job *job, const struct function *function)
{
	AUTO(annotation_freep) struct annotation *annotation = NULL;
	struct error *failure = annotate(job->annotator, function, &annotation);

	if (failure)
		return note_failure(job, function, failure);
	job->shown++;
	job->compared += annotation->original_path != NULL;
	if (job->options->json)
		annotation_put_json(&job->json, annotation, &job->style);
	else if (job->options->group == CHOICE_NO)
		TRY(put_for_each_event(job, annotation));
	else
		TRY(annotation_put_text(&job->text, annotation, &job->style));
	return text_flush_if_full(&job->text, console_paged_output());
}

static void begin_json(struct annotate_job *job)
{
	job->json.text = &job->text;
	json_begin_object(&job->json, NULL);
	json_begin_array(&job->json, "events");
	vec_for_each(event, &job->events)
		json_string(&job->json, NULL, (*event)->name);
	json_end_array(&job->json);
}

static void end_json(struct annotate_job *job)
{
	json_end_array(&job->json);
	json_end_object(&job->json);
	text_put_char(&job->text, '\n');
}

static struct error *print_functions(struct annotate_job *job)
{
	size_t count = job->chosen.functions.count;

	if (job->options->json) {
		begin_json(job);
		json_begin_array(&job->json, "functions");
	}
	vec_for_each(function, &job->chosen.functions)
		TRY(put_function(job, *function));
	if (count && !job->shown)
		return error_new(ERROR_NOT_FOUND, "none of the %zu functions could be annotated",
				 count);
	if (job->options->json)
		end_json(job);
	TRY(text_flush(&job->text, console_paged_output()));

	if (job->shown < count && !job->options->skip_missing)
		notify(console_notifier(), NOTICE_WARNING,
		       "%zu of %zu functions were left out; -v names them", count - job->shown,
		       count);
	if (job->options->patched && !job->compared)
		notify(console_notifier(), NOTICE_WARNING,
		       "--patched compared nothing: it needs kernel code from a kcore, and the "
		       "vmlinux or the module's file");
	return NULL;
}

static struct error *print_types(struct annotate_job *job)
{
	const struct annotate_flags *options = job->options;
	struct type_listing_request request = { options->data_type, options->percent_limit,
						&job->style, options->json ? &job->json : NULL };

	if (options->json)
		begin_json(job);
	TRY(list_sampled_types(&request, annotator_functions(job->annotator), &job->chosen,
			       &job->text));
	if (options->json)
		end_json(job);
	return text_flush(&job->text, console_paged_output());
}

static struct error *parse_wanted(struct annotate_job *job)
{
	const struct annotate_flags *options = job->options;

	if (options->data_type &&
	    (options->line_summary || options->raw_bytes || options->patched || options->inlines ||
	     options->types || options->group == CHOICE_NO))
		return error_new(ERROR_USAGE,
				 "--data-type shows no code, so it goes with none of -l, "
				 "--asm-raw, --patched, --inline, --code-with-type and --no-group");
	if (options->inlines && options->source == CHOICE_NO)
		return error_new(ERROR_USAGE, "--inline and --no-source exclude each other");
	TRY(annotation_flags_parse(options->source, options->syntax, &job->wanted));
	job->wanted.lines |= options->line_summary;
	job->wanted.inlines = options->inlines;
	job->wanted.patched = options->patched;
	if (options->types || !job->browses)
		job->wanted.types = options->types == CHOICE_YES ? TYPES_ALL : TYPES_NONE;
	return NULL;
}

static struct error *show(struct annotate_job *job)
{
	if (job->symbol && !job->chosen.functions.count)
		return function_not_found(job->symbol);
	if (job->browses)
		return tui_annotate(job->profile, &job->wanted,
				    job->symbol ? job->chosen.functions.items[0] : NULL);
	return job->options->data_type ? print_types(job) : print_functions(job);
}

static struct error *run(struct invocation *invocation)
{
	const struct annotate_flags *options = invocation->options;
	AUTO(input_close) struct input input = { 0 };
	AUTO(job_free)
	struct annotate_job job = { options, options->symbol ?: invocation->arguments[0] };
	struct session_options reading =
		common_session_options(invocation->common, (struct resolve_options){ 0 });

	if (invocation->argument_count + (options->symbol != NULL) > 1)
		return error_new(ERROR_USAGE, "it takes one symbol at most");
	if (options->data_type && invocation->common->filter.hide)
		return error_new(ERROR_USAGE,
				 "--data-type needs the sampled instructions, so it does "
				 "not go with --hide; try --ignore");
	TRY(tui_choose(wants_text(options), options->tui, &job.browses));
	TRY(parse_style(options, &job.style));
	TRY(parse_wanted(&job));
	job.style.marks_routine = invocation->common->verbose;

	TRY(common_open_input(invocation->common, NULL, &input));

	struct error *error = read_recording(&job, &input, reading) ?: show(&job);

	if (job.profile)
		session_warn(job.profile->session);
	return error;
}

#define OPTION(member) offsetof(struct annotate_flags, member)

static const struct flag flags[] = {
	{ 's', "symbol", FLAG_STRING, OPTION(symbol), "SYMBOL", "the function to annotate" },
	{ 0, "percent-limit", FLAG_REAL, OPTION(percent_limit), "PERCENT",
	  "leave out functions with a smaller share of the samples" },
	{ 0, "skip-missing", FLAG_BOOL, OPTION(skip_missing), NULL,
	  "do not warn about functions that cannot be shown" },
	{ 0, "stdio", FLAG_BOOL, OPTION(stdio), NULL, "print text, even on a terminal" },
	{ 0, "tui", FLAG_BOOL, OPTION(tui), NULL,
	  "open the browser, or fail if there is no terminal" },
	{ 0, "json", FLAG_BOOL, OPTION(json), NULL, "print JSON" },
	{ 'n', "show-nr-samples", FLAG_BOOL, OPTION(samples), NULL,
	  "show numbers of samples, not percentages" },
	{ 0, "show-total-period", FLAG_BOOL, OPTION(period), NULL,
	  "show periods, not percentages" },
	{ 0, "percent-type", FLAG_STRING, OPTION(percent_type), "TYPE",
	  "local-period (the default), local-hits, global-period or global-hits" },
	{ 0, "group", FLAG_CHOICE, OPTION(group), NULL,
	  "show events side by side (the default), not in turn" },
	{ 'l', "print-line", FLAG_BOOL, OPTION(line_summary), NULL,
	  "list the hottest source lines first" },
	{ 'P', "full-paths", FLAG_BOOL, OPTION(full_paths), NULL,
	  "show the paths of source files" },
	{ 0, "source", FLAG_CHOICE, OPTION(source), NULL,
	  "show source lines among the instructions (the default)" },
	{ 0, "inline", FLAG_BOOL, OPTION(inlines), NULL,
	  "under each line, show the calls that it was inlined by" },
	{ 0, "code-with-type", FLAG_CHOICE, OPTION(types), NULL,
	  "mark each access to memory with its type and field" },
	{ 0, "data-type", FLAG_OPTIONAL_STRING, OPTION(data_type), "TYPE",
	  "in place of code, show the layout of each sampled type, or of this one" },
	{ 0, "asm-raw", FLAG_BOOL, OPTION(raw_bytes), NULL, "show each instruction's bytes" },
	{ 'M', "disassembler-style", FLAG_STRING, OPTION(syntax), "att|intel",
	  "the syntax of x86 code (default: att)" },
	{ 0, "patched", FLAG_BOOL, OPTION(patched), NULL,
	  "mark live kernel code that differs from its file" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "perfsym annotate --stdio main", "show one function with its source" },
	{ "perfsym annotate --stdio libc.so.6+0x9a3c0",
	  "show the function at an offset, even a stripped one" },
	{ "perfsym annotate --stdio -l --percent-limit 5",
	  "show each function that has 5% of the samples, with its hottest lines" },
	{ "perfsym annotate --stdio --code-with-type main", "show which field each load reads" },
	{ "perfsym annotate --data-type=item", "show the samples of each field of struct item" },
	{ "perfsym annotate --stdio --patched schedule",
	  "show live kernel code, and where it differs from vmlinux" },
	{ 0 },
};

const struct verb annotate_verb = {
	.name = "annotate",
	.summary = "show the instructions and source lines that were sampled",
	.synopsis = "[SYMBOL]",
	.description =
		"Disassembles a function and shows each instruction's share of its samples, with "
		"the source lines and the names of what it calls and refers to. Without a symbol "
		"it shows every sampled function, hottest first. On a terminal it opens a "
		"browser, unless you give a flag that applies only to text, such as -n, -l or "
		"--asm-raw.\n"
		"Kernel code comes from a kcore where there is one, since a running kernel "
		"patches itself. Its lines come from vmlinux or the module's debug file. The x86 "
		"disassembler is built in; arm64, arm and riscv need LLVM's shared library.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct annotate_flags),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES |
			FLAGS_SOURCE_TEXT | FLAGS_DUMP,
	.run = run,
};
