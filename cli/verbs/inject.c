#include "record/inject.h"

#include <errno.h>
#include <unistd.h>

#include "base/output_file.h"
#include "cli/common.h"
#include "cli/console.h"
#include "cli/progress.h"
#include "recording/replaceable.h"

struct inject_options {
	bool sampled, mapped, converts;
	const char *output;
};

/* The readings of one recording. Only the first gives warnings, so that none appears twice. */
struct inject_inputs {
	struct file saved_pipe; /* closed unless the recording came through a pipe */
	struct progress_relay copying;
	struct input for_objects, for_copying, for_unwinding;
};

static void inject_inputs_close(struct inject_inputs *inputs)
{
	input_close(&inputs->for_unwinding);
	input_close(&inputs->for_copying);
	input_close(&inputs->for_objects);
	file_close(&inputs->saved_pipe);
}

static struct error *open_input(const char *path, const struct file *saved_pipe,
				const struct session_options *options, struct input *input)
{
	struct reader_options reading = { options->notifier, options->search.may_map };

	if (!saved_pipe->path)
		return input_open(path, options, input);
	TRY(reader_open_fd(saved_pipe->fd, path, &reading, &input->stored.reader));
	input->info = reader_source(input->stored.reader)->info;
	return NULL;
}

static struct error *open_inputs(const struct common_options *common,
				 const struct inject_options *options, struct inject_inputs *inputs)
{
	struct resolve_options wanted = { .stacks = options->sampled,
					  .branches = options->sampled,
					  .no_demangle = true };
	struct session_options loud = common_session_options(common, wanted), quiet = loud;
	const char *path;

	inputs->copying = progress_relay_to(loud.notifier, "copying");
	quiet.notifier = &inputs->copying.notifier;
	TRY(common_input_path(common, &path));
	TRY(input_save_pipe(path, &inputs->saved_pipe));
	TRY(open_input(path, &inputs->saved_pipe, &loud, &inputs->for_objects));
	common_remark_on_owner(common, path);
	TRY(input_start(&inputs->for_objects, loud));
	TRY(open_input(path, &inputs->saved_pipe, &quiet, &inputs->for_copying));
	if (!options->converts)
		return NULL;
	quiet.notifier = NULL;
	TRY(open_input(path, &inputs->saved_pipe, &quiet, &inputs->for_unwinding));
	return input_start(&inputs->for_unwinding, quiet);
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
	AUTO(output_file_close) struct output_file file = { 0 };
	AUTO(inject_inputs_close) struct inject_inputs inputs = { 0 };
	struct recording_writer_options out;

	TRY(open_output(options->output ?: "-", &file, &out));
	progress_yield_to(out.fd);
	TRY(open_inputs(invocation->common, options, &inputs));

	const struct recording_info *info = inputs.for_objects.info;

	if (info->kcore_directory)
		notify(console_notifier(), NOTICE_NOTE, "the copy will not include %s",
		       info->kcore_directory);
	TRY(inject(&(struct inject_request){
		.reader = inputs.for_copying.stored.reader,
		.for_objects = inputs.for_objects.session,
		.for_unwinding = inputs.for_unwinding.session,
		.scope = options->mapped    ? INJECT_MAPPED
			 : options->sampled ? INJECT_SAMPLED
					    : INJECT_NOTHING,
		.output = out,
	}));
	TRY(keep_time(&out, info->written));
	return file.path ? output_file_commit(&file) : NULL;
}

#define OPTION(member) offsetof(struct inject_options, member)

static const struct flag flags[] = {
	{ 'b', "build-ids", FLAG_BOOL, OPTION(sampled), NULL,
	  "add the build-ids of sampled objects, call chains included" },
	{ 0, "buildid-all", FLAG_BOOL, OPTION(mapped), NULL,
	  "add the build-ids of all mapped objects" },
	{ 0, "convert-callchain", FLAG_BOOL, OPTION(converts), NULL,
	  "unwind the stacks of --call-graph dwarf, and keep call chains in their place" },
	{ 'o', "output", FLAG_STRING, OPTION(output), "FILE",
	  "write this file, and keep an earlier one as FILE.old (default: standard output)" },
	{ 0 },
};

static const struct verb_example examples[] = {
	{ "perfsym inject -b -i perf.data -o stamped.data",
	  "add build-ids before the programs change" },
	{ "perfsym inject --convert-callchain -i perf.data -o small.data",
	  "shrink a recording that has raw stacks" },
	{ "perf record -o - make | perfsym inject -b -o perf.data",
	  "turn a pipe into a file with build-ids" },
	{ 0 },
};

const struct verb inject_verb = {
	.name = "inject",
	.summary = "copy a recording, to add build-ids or unwind its stacks",
	.description =
		"Copies every record unchanged. With -b, the copy also lists the build-id of "
		"each object that holds a sample, a caller or a branch, so that only the very "
		"same build can name it later, on any machine.\n"
		"The ids come from the files that are here now. A file that would be rejected as "
		"a source of names, such as a program that was rebuilt since, gives no id.\n"
		"With --convert-callchain, each copy of a stack becomes a call chain. A sample "
		"keeps its copy if a file that is missing now might unwind it further.\n"
		"A regular file gets perf's file format, and any other output its pipe format. "
		"Input from a pipe is first saved in $TMPDIR, so the output begins when the "
		"input has ended.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct inject_options),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES,
	.run = run,
};
