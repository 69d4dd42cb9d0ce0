#include "record/inject.h"

#include <errno.h>
#include <unistd.h>

#include "base/output_file.h"
#include "cli/common.h"
#include "cli/console.h"
#include "recording/replaceable.h"

struct inject_options {
	bool sampled, mapped;
	const char *output;
};

/*
 * Opens the recording twice: `input` to find the sampled objects, and `again` to copy the records.
 * Only `input` gives warnings, so that none appears twice. A pipe is saved first.
 */
static struct error *open_twice(const struct common_options *common, struct input *input,
				struct stored_recording *again)
{
	struct reader_options loud = { .notifier = console_notifier(), .may_map = true };
	struct reader_options quiet = { .may_map = true };
	AUTO(file_close) struct file copy = { 0 };
	const char *path;

	TRY(common_input_path(common, &path));
	TRY(input_save_pipe(path, &copy));
	if (!copy.path) {
		TRY(common_open_input(common, path, input));
		return stored_recording_open(path, &quiet, again);
	}
	TRY(reader_open_fd(copy.fd, path, &loud, &input->stored.reader));
	input->info = reader_source(input->stored.reader)->info;
	return reader_open_fd(copy.fd, path, &quiet, &again->reader);
}

/*
 * Gives the copy the original's modification time, because readers compare that with a program's to
 * tell whether it changed after the recording.
 */
static struct error *keep_time(const struct recording_writer_options *out, struct timespec written)
{
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, written };

	if (out->is_pipe || !written.tv_sec || futimens(out->fd, times) == 0)
		return NULL;
	return error_system(errno, "cannot write %s", out->name);
}

/* For the path "-", `out` is standard output and `file` stays closed. */
static struct error *open_output(const char *path, struct output_file *file,
				 struct recording_writer_options *out)
{
	static const struct output_options keeping = { EARLIER_KEPT, recording_check_replaceable };

	if (streq(path, "-")) {
		*out = (struct recording_writer_options){ STDOUT_FILENO, "standard output",
							  .is_pipe = true };
		return console_is_terminal()
			       ? error_new(ERROR_USAGE,
					   "-o - would write binary data to a terminal")
			       : NULL;
	}
	TRY(output_file_create(path, &keeping, file));
	*out = (struct recording_writer_options){ file->out.fd, path, file->is_stream };
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	const struct inject_options *options = invocation->options;
	enum inject_scope scope = options->mapped    ? INJECT_MAPPED
				  : options->sampled ? INJECT_SAMPLED
						     : INJECT_NOTHING;
	struct resolve_options wanted = { .stacks = true, .branches = true, .no_demangle = true };
	AUTO(output_file_close) struct output_file file = { 0 };
	AUTO(input_close) struct input input = { 0 };
	AUTO(stored_recording_close) struct stored_recording again = { 0 };
	struct recording_writer_options out;

	TRY(open_output(options->output ?: "-", &file, &out));
	TRY(open_twice(invocation->common, &input, &again));
	TRY(common_start_input(invocation->common, wanted, &input));
	if (input.info->kcore_directory)
		notify(console_notifier(), NOTICE_NOTE, "the copy will not include %s",
		       input.info->kcore_directory);
	TRY(inject_build_ids(input.session, scope, again.reader, out));
	TRY(keep_time(&out, input.info->written));
	return file.path ? output_file_commit(&file) : NULL;
}

#define OPTION(member) offsetof(struct inject_options, member)

static const struct flag flags[] = {
	{ 'b', "build-ids", FLAG_BOOL, OPTION(sampled), NULL,
	  "add the build-ids of sampled objects, call chains included" },
	{ 0, "buildid-all", FLAG_BOOL, OPTION(mapped), NULL,
	  "add the build-ids of all mapped objects" },
	{ 'o', "output", FLAG_STRING, OPTION(output), "FILE",
	  "write this file, and keep an earlier one as FILE.old (default: standard output)" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "perfsym inject -b -i perf.data -o stamped.data",
	  "add build-ids before the programs change" },
	{ "perf record -o - make | perfsym inject -b -o perf.data",
	  "turn a pipe into a file with build-ids" },
	{ 0 },
};

const struct verb inject_verb = {
	.name = "inject",
	.summary = "copy a recording and add the build-ids of its objects",
	.description =
		"Copies every record unchanged. With -b, the copy also lists the build-id of "
		"each object that holds a sample, a caller or a branch, so that only the very "
		"same build can name it later, on any machine.\n"
		"The ids come from the files that are here now. A file that would be rejected as "
		"a source of names, such as a program that was rebuilt since, gives no id.\n"
		"A regular file gets perf's file format, and any other output its pipe format. "
		"Input from a pipe is first saved in $TMPDIR, so the output begins when the "
		"input has ended.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct inject_options),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES,
	.unsupported =
		"-B --mmap2-buildids --mmap2-buildid-all -j --jit -s --sched-stat --guest-data "
		"--itrace --known-build-ids --strip --vm-time-correlation",
	.run = run,
};
