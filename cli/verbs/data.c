#include <errno.h>
#include <inttypes.h>

#include "cli/common.h"
#include "cli/console.h"
#include "cli/view_output.h"
#include "output/script/perf_json.h"

struct convert_flags {
	const char *json, *event;
};

#define OPTION(member) offsetof(struct convert_flags, member)

static const struct flag flags[] = {
	{ 0, "to-json", FLAG_STRING, OPTION(json), "FILE",
	  "write here, gzipped if it ends in .gz; - is standard output" },
	{ 'e', "event", FLAG_STRING, OPTION(event), "NAME",
	  "only this event; the format does not say which event a sample is of" },
	{ 0 },
};

static struct error *open_output(const char *path, bool may_replace, const char *input,
				 struct view_output *output)
{
	AUTO(input_paths_free) struct input_paths inputs = { 0 };
	struct stat status;

	TRY(input_paths_add(&inputs, input));
	may_replace |= stat(path, &status) == 0 && !S_ISREG(status.st_mode);
	output->earlier = may_replace ? EARLIER_REPLACED : EARLIER_REFUSES;

	struct error *error = view_output_open(path, false, &inputs, output);

	if (!error || error->errnum != EEXIST)
		return error;
	error_free(error);
	return error_new(ERROR_SYSTEM, "%s exists; --force replaces it", path);
}

static struct error *run_data_convert(struct invocation *invocation)
{
	const struct convert_flags *given = invocation->options;
	struct common_options *common = invocation->common;
	AUTO(input_close) struct input input = { 0 };
	AUTO(view_output_close) struct view_output output = { 0 };
	uint64_t count;

	if (!given->json)
		return error_new(ERROR_USAGE, "name the output, with --to-json FILE");
	common->selection.event = given->event;
	common->selection.is_exclusive = true;
	common->selection.usual_spans = SPAN_BIT(SPAN_OFF_CPU);
	TRY(common_open_input(common, NULL, &input));
	TRY(open_output(given->json, common->force, input.path, &output));

	struct resolve_options needs = perf_json_needs(input.info);

	needs.inlines = needs.stacks && common->inlines == CHOICE_YES;
	TRY(common_start_input(common, needs, &input));
	TRY(perf_json_write(input.session, output.sink, &count));
	session_warn(input.session);
	TRY(view_output_commit(&output));
	if (output.file.path)
		notify(console_notifier(), NOTICE_NOTE, "wrote %" PRIu64 " samples to %s", count,
		       given->json);
	return NULL;
}

static const struct verb_example examples[] = {
	{ "perfsym data convert --to-json perf.json", "convert perf.data" },
	{ "perfsym data convert -i old.data --time +2,+5 --to-json - | jq '.samples[].comm'",
	  "hand three seconds to another program" },
	{ 0 },
};

const struct verb data_convert_verb = {
	.name = "data convert",
	.summary = "write a recording in the JSON of perf",
	.description =
		"Writes the header and every sample, with its call chain and a tracepoint's fields, "
		"as the one JSON document of `perf data convert --to-json`. A frame that cannot be "
		"named with evidence has only its address.\n"
		"`perfsym script --json` has more: events, periods, source lines and typed fields.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct convert_flags),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES | FLAGS_STACKS,
	.common_help =
		FLAG_HELP({ "force", "replace the output file if it exists" },
			  { "inline", "add a frame for each inlined function (default: no)" }),
	.run = run_data_convert,
};
