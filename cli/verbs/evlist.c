#include <inttypes.h>

#include "cli/common.h"
#include "cli/console.h"
#include "output/dump/attributes.h"
#include "recording/tracepoint.h"

struct evlist_options {
	bool frequency, groups, fields;
};

static void print_event(struct text *text, const struct event *event, bool all, bool frequency)
{
	text_puts(text, event->name);
	if (all) {
		text_puts(text, ": ");
		attributes_print(text, event, ": ");
	} else if (frequency) {
		text_printf(text, ": sample_%s=%" PRIu64, event->attr.freq ? "freq" : "period",
			    (uint64_t)event->attr.sample_period);
	}
}

/* Continues an event's line as perf does, which puts a comma after an earlier detail. */
static void print_fields(struct text *text, const struct tracepoint_format *format,
			 const struct event *event, bool has_details)
{
	size_t count = 0;

	text_puts(text, has_details ? ", " : ": ");
	for (size_t i = 0; format && i < format->field_count; i++)
		if (!format->fields[i].is_common)
			text_printf(text, "%s%s",
				    count++ ? "," : "trace_fields: ", format->fields[i].name);
	if (!count)
		text_puts(text, event->attr.type == PERF_TYPE_TRACEPOINT ? "(no trace field)"
									 : "(not a tracepoint)");
}

static struct error *run(struct invocation *invocation)
{
	const struct evlist_options *options = invocation->options;
	bool verbose = invocation->common->verbose;
	AUTO(input_close) struct input input = { 0 };
	AUTO(tracepoint_formats_free) struct tracepoint_formats formats = { 0 };
	AUTO(text_free) struct text text = { 0 };

	if (options->groups && (verbose || options->frequency || options->fields))
		return error_new(
			ERROR_USAGE,
			"--group cannot be combined with --verbose, --freq or --trace-fields");
	TRY(common_open_input(invocation->common, NULL, &input));
	if (options->fields)
		TRY(tracepoint_formats_parse(input.info, &formats));
	vec_for_each(event, &input.info->events) {
		if (!options->groups)
			print_event(&text, *event, verbose, options->frequency);
		else if ((*event)->leader == *event)
			group_print(&text, input.info, *event);
		else
			continue;
		if (options->fields)
			print_fields(&text, tracepoint_format_of(&formats, *event), *event,
				     verbose || options->frequency);
		text_put_char(&text, '\n');
	}
	return text_flush(&text, console_output());
}

#define OPTION(member) offsetof(struct evlist_options, member)

static const struct flag flags[] = {
	{ 'F', "freq", FLAG_BOOL, OPTION(frequency), NULL,
	  "show each event's sampling frequency or period" },
	{ 'g', "group", FLAG_BOOL, OPTION(groups), NULL, "show the events of a group together" },
	{ 0, "trace-fields", FLAG_BOOL, OPTION(fields), NULL,
	  "show the fields of each tracepoint" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "perfsym evlist", "list the events of perf.data" },
	{ "perfsym evlist -v -i old.data",
	  "see how the events were set up, and what their samples hold" },
	{ 0 },
};

const struct verb evlist_verb = {
	.name = "evlist",
	.summary = "list the events of a recording",
	.description =
		"Prints the name of each event. With -v, every attribute that is not zero follows it.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct evlist_options),
	.common_flags = FLAGS_INPUT | FLAGS_DUMP,
	.common_help = FLAG_HELP({ "verbose", "show the attributes of each event" }),
	.run = run,
};
