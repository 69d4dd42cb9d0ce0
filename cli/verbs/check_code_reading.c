#include "base/file.h"
#include "base/json.h"
#include "check/code_reading.h"
#include "check/own_work.h"
#include "cli/common.h"
#include "cli/console.h"
#include "cli/process/objdump.h"

struct code_reading_flags {
	const char *objdump;
	bool json;
};

static void put_pass(struct text *text, const struct code_reading_pass *pass)
{
	text_printf(text, "%-8s %-8s %9zu %9zu %8zu  %s",
		    pass->differing  ? "FAILED"
		    : pass->compared ? "ok"
				     : "skipped",
		    pass->source, pass->compared, pass->differing, pass->skipped,
		    path_base_name(pass->object));
	if (pass->path)
		text_printf(text, " from %s", pass->path);
	if (pass->why_skipped)
		text_printf(text, " (%s)", pass->why_skipped);
	text_put_char(text, '\n');
	for (size_t i = 0; i < DIFFERENCES_KEPT && pass->differences[i]; i++)
		text_printf(text, "%9s%s\n", "", pass->differences[i]);
}

static void put_table(struct text *text, const struct code_reading *result)
{
	text_printf(text, "%-8s %-8s %9s %9s %8s  %s\n", "Result", "Source", "Compared",
		    "Differing", "Skipped", "Object");
	vec_for_each(pass, &result->passes)
		put_pass(text, pass);
	text_printf(text, "\n%zu addresses compared, %zu differing, %zu skipped\n",
		    result->compared, result->differing, result->skipped);
}

static void put_json(struct text *text, const struct code_reading *result)
{
	struct json json = { text };

	json_begin_object(&json, NULL);
	json_unsigned(&json, "compared", result->compared);
	json_unsigned(&json, "differing", result->differing);
	json_unsigned(&json, "skipped", result->skipped);
	json_begin_array(&json, "passes");
	vec_for_each(pass, &result->passes) {
		json_begin_object(&json, NULL);
		json_string(&json, "object", pass->object);
		json_string(&json, "source", pass->source);
		json_string(&json, "path", pass->path);
		json_unsigned(&json, "compared", pass->compared);
		json_unsigned(&json, "differing", pass->differing);
		json_unsigned(&json, "skipped", pass->skipped);
		json_string(&json, "why_skipped", pass->why_skipped);
		json_begin_array(&json, "differences");
		for (size_t i = 0; i < DIFFERENCES_KEPT && pass->differences[i]; i++)
			json_string(&json, NULL, pass->differences[i]);
		json_end_array(&json);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	text_put_char(text, '\n');
}

static struct error *check_session(struct invocation *invocation, struct session *session)
{
	const struct code_reading_flags *options = invocation->options;
	struct objdump_process process = objdump_process_of(options->objdump ?: "objdump");
	AUTO(profile_destroyp) struct profile *profile = NULL;
	AUTO(code_reading_free) struct code_reading result = { 0 };
	AUTO(text_free) struct text text = { 0 };

	TRY(profile_collect(session, &(struct profile_options){ 0 }, &profile));
	TRY(check_code_reading(profile, &process.objdump, &result));
	(options->json ? put_json : put_table)(&text, &result);
	TRY(text_flush(&text, console_output()));
	if (!result.compared)
		return error_new(ERROR_NOT_FOUND,
				 "nothing could be compared, so nothing has passed");
	invocation->exit_status = result.differing ? EXIT_MISMATCH : 0;
	return NULL;
}

static struct error *check_own_work(struct invocation *invocation)
{
	struct capture_options capture = { .notifier = console_notifier() };
	struct session_options options =
		common_session_options(invocation->common, (struct resolve_options){ 0 });
	AUTO(live_closep) struct live *live = NULL;
	AUTO(session_destroyp) struct session *session = NULL;
	struct error *refusal = live_open(&capture, &live);

	if (refusal)
		return error_wrap(refusal, "cannot sample this process (-i checks a recording)");
	TRY(sample_own_work(live));
	TRY(session_create(live_source(live), &options, &session));
	if (session_info(session)->events.items[0]->attr.exclude_kernel)
		notify(console_notifier(), NOTICE_WARNING,
		       "no access: the kernel may not be sampled, so only user code is checked");
	return check_session(invocation, session);
}

static struct error *run(struct invocation *invocation)
{
	AUTO(input_close) struct input input = { 0 };

	if (!invocation->common->inputs.list.count)
		return check_own_work(invocation);
	TRY(common_open_input(invocation->common, NULL, &input));
	TRY(common_start_input(invocation->common, (struct resolve_options){ 0 }, &input));
	return check_session(invocation, input.session);
}

#define OPTION(member) offsetof(struct code_reading_flags, member)

static const struct flag flags[] = {
	{ 0, "objdump", FLAG_STRING, OPTION(objdump), "FILE", "the GNU objdump to compare with" },
	{ 0, "json", FLAG_BOOL, OPTION(json), NULL, "print JSON" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "perfsym check code-reading", "sample a built-in workload, and check its code" },
	{ "perfsym check code-reading -i perf.data --vmlinux vmlinux",
	  "check a recording, kernel included" },
	{ 0 },
};

const struct verb check_code_reading_verb = {
	.name = "check code-reading",
	.summary = "compare the code read at each sampled address with objdump's",
	.description =
		"Reads 128 bytes at every distinct sampled address, as annotate would, and "
		"compares them with what objdump finds there. Kernel code gets one pass with "
		"vmlinux or the module's file, and one with kcore. Without -i it samples its own "
		"file I/O, sorting and system calls.\n"
		"What cannot be compared is listed with the reason, and never counts as passed. "
		"The exit status is 3 if any byte differs, and 1 if nothing could be compared.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct code_reading_flags),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS,
	.common_help = FLAG_HELP({ "input", "check this recording or archive; - is standard input "
					    "(default: sample a built-in workload)" }),
	.run = run,
};
