#include "lookup/resolve.h"

#include <unistd.h>

#include "base/limits.h"
#include "cli/common.h"
#include "cli/console.h"
#include "cli/progress.h"
#include "lookup/line_stream.h"

struct resolve_flags {
	const char *file;
	unsigned pid;
	bool json, callers;
	enum flag_choice inlines;
};

/*
 * With -k alone, nothing says where that kernel was loaded, and this machine may run another. The
 * vmlinux is then searched by itself.
 */
static bool names_only_a_build(const struct search_options *search)
{
	return search->host.vmlinux && !search->host.kallsyms && !search->root;
}

static struct error *open_target(const struct invocation *invocation,
				 struct session_options *session, struct input *input,
				 struct lookup_target **target)
{
	const struct resolve_flags *options = invocation->options;
	const struct common_options *common = invocation->common;
	const char *path;

	if (options->pid > INT32_MAX)
		return error_new(ERROR_USAGE, "%u is too large for a pid", options->pid);
	if (options->file && (options->pid || common->inputs.list.count))
		return error_new(ERROR_USAGE, "-e goes with neither -p nor -i");
	if (options->file)
		return target_open_file(options->file, session, target);
	if (!common->inputs.list.count && options->pid)
		return target_open_process((int32_t)options->pid, session, target);
	if (!common->inputs.list.count)
		return names_only_a_build(&session->search)
			       ? target_open_kernel_build(session, target)
			       : target_open_kernel(session, target);

	TRY(common_input_path(common, &path));
	if (streq(path, "-") && !invocation->argument_count)
		return error_new(ERROR_USAGE,
				 "standard input cannot hold both the recording and the queries");
	TRY(common_open_input(common, path, input));
	session->search.interposer = archive_reader_interposer(input->stored.answers);
	return target_open_recording(reader_source(input->stored.reader), (int32_t)options->pid,
				     session, target);
}

static struct error *answer_arguments(struct lookup_run *run, char **arguments)
{
	AUTO(vec_free) struct queries queries = { 0 };

	for (; *arguments; arguments++) {
		size_t count_before = queries.list.count;
		struct slice text = slice_trim(slice_of(*arguments), " \t\r", " \t\r");

		if (strchr(*arguments, '\n'))
			TRY(queries_parse_lines(&queries, text));
		else if (text.size)
			TRY(queries_parse(&queries, text));
		if (queries.list.count == count_before)
			return error_new(ERROR_USAGE, "\"%s\" is neither an address nor a name",
					 *arguments);
	}
	return lookup_run_answer(run, &queries);
}

static struct error *answer_input(struct lookup_run *run)
{
	AUTO(line_stream_free) struct line_stream stream = { STDIN_FILENO, "standard input" };
	AUTO(vec_free) struct queries queries = { 0 };
	bool had_text = false;

	/* The line would be drawn over what the user types. */
	if (isatty(stream.fd))
		progress_end();
	while (!stream.has_ended) {
		TRY(line_stream_read(&stream));
		had_text |= stream.lines.size;
		if (memchr(stream.lines.data, '\0', stream.lines.size))
			return error_new(ERROR_BAD_INPUT,
					 "%s: has NUL bytes; if it is UTF-16, convert it to UTF-8",
					 stream.name);
		if (stream.ends_within_line)
			return error_new(ERROR_LIMIT, "%s: a line is over %zu bytes long",
					 stream.name, LIMIT_NAME_LENGTH);
		queries.list.count = 0;
		TRY(queries_parse_lines(&queries, stream.lines));
		TRY(lookup_run_answer(run, &queries));
	}
	if (had_text && !run->answer_count)
		notify(console_notifier(), NOTICE_WARNING,
		       "standard input has no address, name or oops line");
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	const struct resolve_flags *options = invocation->options;
	struct session_options session =
		common_session_options(invocation->common, (struct resolve_options){ 0 });
	AUTO(input_close) struct input input = { 0 };
	AUTO(target_closep) struct lookup_target *target = NULL;

	TRY(open_target(invocation, &session, &input, &target));

	struct lookup_run run = {
		.target = target,
		.style = { .json = options->json,
			   .no_demangle = session.resolve.no_demangle,
			   .parameters = session.resolve.parameters,
			   .no_inlines = options->inlines == CHOICE_NO },
		.are_return_addresses = options->callers,
		.sink = console_output(),
	};

	TRY(invocation->argument_count ? answer_arguments(&run, invocation->arguments)
				       : answer_input(&run));
	TRY(lookup_run_finish(&run));
	if (run.failure_count)
		invocation->exit_status = EXIT_MISMATCH;
	return NULL;
}

#define OPTION(member) offsetof(struct resolve_flags, member)

static const struct flag flags[] = {
	{ 'e', "exe", FLAG_STRING, OPTION(file), "FILE",
	  "look in this program, library, vmlinux or module, by link address" },
	{ 'p', "pid", FLAG_NUMBER, OPTION(pid), "PID",
	  "look in this live process, or with -i in this recorded one" },
	{ 0, "callers", FLAG_BOOL, OPTION(callers), NULL,
	  "show the line of the call before each address, except at an oops's RIP" },
	{ 0, "inline", FLAG_CHOICE, OPTION(inlines), NULL, "show inlined calls (the default)" },
	{ 0, "json", FLAG_BOOL, OPTION(json), NULL, "print JSON" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "perfsym resolve schedule", "find a function of the running kernel" },
	{ "dmesg | perfsym resolve --callers", "give the lines of each function in an oops" },
	{ "perfsym resolve --callers -k vmlinux --module-dir . < oops.txt",
	  "give the lines in an oops from another machine" },
	{ "perfsym resolve -e ./server 0x41a2c0", "name a link address, with its inlined calls" },
	{ "perfsym resolve -p 1234 malloc", "find where a live process has a function" },
	{ "perfsym resolve -i perf.data --json < addresses", "name addresses of a recording" },
	{ 0 },
};

const struct verb resolve_verb = {
	.name = "resolve",
	.summary = "look up addresses, symbol names and oops lines",
	.synopsis = "[QUERY...]",
	.description =
		"For each query, gives the object, symbol and offset, the runtime, file and link "
		"address, and the source lines with inlined calls. It looks in the running "
		"kernel, or in that of --root, unless -e, -p or -i names another target. -k "
		"alone looks only in that vmlinux, and in the modules that queries name. In a "
		"recording, it uses the final maps of the process with the most samples, unless "
		"-p picks another.\n"
		"A query is a hexadecimal address, NAME, NAME+OFFSET, or a line of an oops that "
		"holds NAME+0xOFFSET/0xSIZE [MODULE]. Without arguments, queries are read from "
		"standard input, where the other lines of a kernel log are skipped.\n"
		"The exit status is 3 if any query is not found.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct resolve_flags),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_NAMES,
	.common_help =
		FLAG_HELP({ "input", "look in this recording or archive; - is standard input "
				     "(default: the running kernel)" }),
	.run = run,
};
