#include "lookup/log/decode.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/common.h"
#include "cli/console.h"
#include "lookup/line_stream.h"
#include "lookup/log/parse.h"

/* A serial console pauses between a line and the rest of it that was wrapped. */
#define PATIENCE_MS 100

struct decode_flags {
	struct strings programs;
	bool json;
	unsigned jobs;
};

static bool is_utf16(struct slice start)
{
	const char *bytes = start.data;

	if (slice_starts_with(start, "\xff\xfe") || slice_starts_with(start, "\xfe\xff"))
		return true;
	return start.size >= 4 && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3] &&
	       !bytes[0] != !bytes[1];
}

static struct error *decode_stream(struct log_decoder *decoder, struct line_stream *stream)
{
	for (bool is_first = true; !stream->has_ended; is_first &= !stream->lines.size) {
		TRY(line_stream_read(stream));
		if (is_first && is_utf16(stream->lines))
			return error_new(ERROR_BAD_INPUT, "%s: it is UTF-16; convert it to UTF-8",
					 stream->name);
		line_stream_hold_back(stream, stream->has_ended || stream->has_stalled
						      ? stream->lines.size
						      : size_of_whole_reports(stream->lines));

		struct error *error = log_decode(decoder, stream->lines);

		if (error)
			return error->code == ERROR_LIMIT ? error_wrap(error, "%s", stream->name)
							  : error;
	}
	return NULL;
}

static struct error *decode_file(struct log_decoder *decoder, const char *path)
{
	bool is_input = !path || streq(path, "-");
	AUTO(line_stream_free)
	struct line_stream stream = { is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC),
				      is_input ? "standard input" : path, PATIENCE_MS };

	if (stream.fd < 0)
		return error_system(errno, "%s", path);

	struct error *error = decode_stream(decoder, &stream);

	if (!is_input)
		close(stream.fd);
	return error;
}

static struct error *run(struct invocation *invocation)
{
	const struct decode_flags *flags = invocation->options;
	struct session_options session =
		common_session_options(invocation->common, (struct resolve_options){ 0 });
	const char *root = session.search.symfs ?: session.search.root;
	AUTO(vec_free) struct strings programs = { 0 };
	AUTO(log_decoder_destroyp) struct log_decoder *decoder = NULL;
	uint64_t unknown_count;

	if (invocation->argument_count > 1)
		return error_new(ERROR_USAGE, "decode reads one log; join several with cat");
	vec_for_each(path, &flags->programs.list) {
		AUTO_FREE char *whole = TRY_ALLOC(path_under_root(root, *path));

		if (access(whole, R_OK))
			return error_system(errno, "-e: %s", whole);
		TRY(vec_push(&programs.list, *path));
	}
	TRY(vec_push(&programs.list, NULL));

	struct decode_options options = {
		.search = session.search,
		.programs = programs.list.items,
		.notifier = session.notifier,
		.style = { session.resolve.no_demangle, session.resolve.parameters,
			   console_is_terminal() },
		.json = flags->json,
		.jobs = flags->jobs,
		.sink = console_output(),
	};

	TRY(log_decoder_create(&options, &decoder));
	TRY(decode_file(decoder, invocation->arguments[0]));
	TRY(log_decoder_finish(decoder, &unknown_count));
	if (unknown_count)
		invocation->exit_status = EXIT_MISMATCH;
	return NULL;
}

#define OPTION(member) offsetof(struct decode_flags, member)

static const struct flag flags[] = {
	{ 'e', "exe", FLAG_LIST, OPTION(programs), "FILE",
	  "a program or library that the log names, or a folder of them; may be repeated" },
	{ 0, "json", FLAG_BOOL, OPTION(json), NULL, "print JSON" },
	{ 0, "jobs", FLAG_NUMBER, OPTION(jobs), "N",
	  "threads to use (default: one for each usable CPU)" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "perfsym decode -k vmlinux --module-dir . oops.txt",
	  "decode an oops from another machine" },
	{ "dmesg -w | perfsym decode", "decode this machine's reports as they come" },
	{ "perfsym decode /proc/1234/stack", "show the lines at which a task waits" },
	{ "./server 2>&1 | perfsym decode", "decode a backtrace of glibc or a sanitizer" },
	{ 0 },
};

const struct verb decode_verb = {
	.name = "decode",
	.summary = "add source lines and disassembly to a crash log",
	.synopsis = "[FILE]",
	.description =
		"Prints a log back, and adds to each frame its source line and inlined calls. A "
		"Code: line is disassembled and compared with the file, and the field that its "
		"marked instruction accesses is named. Without FILE it reads standard input.\n"
		"It knows the kernel's reports, /proc/PID/stack, the output of ftrace and "
		"bpftrace, segfault lines, and the backtraces of glibc and the sanitizers. It "
		"finds the kernel by the release or build-id in the log, and uses no other.\n"
		"The exit status is 3 if a frame stays unknown.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct decode_flags),
	.common_flags = FLAGS_FILES | FLAGS_NAMES,
	.run = run,
};
