#include "base/output_file.h"
#include "cli/common.h"
#include "cli/console.h"

struct archive_flags {
	const char *output;
	bool source, extract;
};

#define OPTION(member) offsetof(struct archive_flags, member)

static const struct flag flags[] = {
	{ 'o', "output", FLAG_STRING, OPTION(output), "FILE",
	  "where to write the archive, or - for standard output; an earlier one is kept as "
	  "FILE.old (default: the recording's name with .psym). With --extract, the file or "
	  "folder to write the recording to (default: perf.data)" },
	{ 0, "source", FLAG_BOOL, OPTION(source), NULL,
	  "include the source lines of the sampled functions" },
	{ 'x', "extract", FLAG_BOOL, OPTION(extract), NULL,
	  "take the recording out of an archive" },
	{ 0, "unpack", FLAG_BOOL, OPTION(extract) },
	{ 0 },
};

static bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct error *extract(const char *path, const struct archive_flags *given)
{
	AUTO(text_free) struct text destination = { 0 };

	if (given->source)
		return error_new(ERROR_USAGE, "--source does not go with --extract");
	if (given->output && streq(given->output, "-"))
		return error_new(ERROR_USAGE, "--extract writes to a file; -o names it");
	text_puts(&destination, given->output ?: ".");
	if (ends_with(text_string(&destination), "/"))
		TRY(make_private_directories(text_string(&destination)));
	if (is_folder(text_string(&destination)))
		text_puts(&destination, "/" ARCHIVE_RECORDING);
	TRY(text_error(&destination));
	return archive_extract(path, text_string(&destination), console_notifier());
}

/*
 * Refuses to replace anything but an archive or an empty file, so that a mistyped -o cannot destroy
 * a recording.
 */
static struct error *check_replaceable(const char *path)
{
	struct stat status;
	bool is_archive;

	TRY(path_is_archive(path, &is_archive));
	if (!is_archive && stat(path, &status) == 0 && (status.st_size || S_ISDIR(status.st_mode)))
		return error_new(ERROR_USAGE, "%s exists and is no archive; not overwriting it",
				 path);
	return NULL;
}

static struct error *create_file(const struct archive_options *options, const char *path)
{
	/* An earlier archive is kept as FILE.old: it may hold the only copy of its symbols. */
	static const struct output_options keeping = { EARLIER_KEPT, check_replaceable };
	AUTO(output_file_close) struct output_file file = { 0 };

	TRY(output_file_create(path, &keeping, &file));
	TRY(archive_create(options, &file.out.sink));
	TRY(output_file_commit(&file));
	notify(console_notifier(), NOTICE_NOTE, "wrote %s", path);
	return NULL;
}

static struct error *create(const struct archive_options *options, const char *path)
{
	if (streq(path, "-") && console_is_terminal())
		return error_new(ERROR_USAGE, "not writing an archive to a terminal");
	TRY(streq(path, "-") ? archive_create(options, console_output())
			     : create_file(options, path));
	if (options->with_source)
		notify(console_notifier(), NOTICE_NOTE,
		       "the archive holds the source text that was found for the sampled functions");
	return NULL;
}

static void put_default_name(struct text *name, const char *recording)
{
	const char *stem = streq(recording, "-") ? ARCHIVE_RECORDING : recording;
	size_t length = strlen(stem);

	while (length > 1 && stem[length - 1] == '/')
		length--;
	text_put(name, stem, length);
	text_puts(name, ".psym");
}

static struct error *run_archive(struct invocation *invocation)
{
	const struct archive_flags *given = invocation->options;
	struct common_options *common = invocation->common;
	AUTO(file_close) struct file copy = { 0 };
	AUTO(text_free) struct text default_name = { 0 };
	const char *path;
	bool is_archive;

	for (char **argument = invocation->arguments; *argument; argument++)
		TRY(vec_push(&common->inputs.list, *argument));
	TRY(common_input_path(common, &path));
	if (given->extract)
		return extract(path, given);

	TRY(path_is_archive(path, &is_archive));
	if (is_archive)
		return error_new(ERROR_USAGE, "%s is an archive already; --extract unpacks it",
				 path);
	TRY(input_save_pipe(path, &copy));
	put_default_name(&default_name, path);
	TRY(text_error(&default_name));

	struct archive_options options = {
		.recording = path,
		.copy = copy.path ? &copy : NULL,
		.session = common_session_options(common, (struct resolve_options){ 0 }),
		.with_source = given->source,
	};

	return create(&options, given->output ?: text_string(&default_name));
}

static const struct verb_example examples[] = {
	{ "perfsym archive -i perf.data -o run.psym", "pack a recording with all that it needs" },
	{ "perfsym archive --source -k vmlinux -o run.psym",
	  "include source text, and the kernel's lines from its vmlinux" },
	{ "perfsym archive --extract -i run.psym", "get perf.data back" },
	{ 0 },
};

const struct verb archive_verb = {
	.name = "archive",
	.summary = "pack a recording with its names and code, to read anywhere",
	.synopsis = "[FILE]",
	.description =
		"Writes one compressed file with the recording and just what it needs: the "
		"symbols, lines and inlined calls at its addresses, the code of the sampled "
		"functions as it ran, unwind rules and JIT names. Every verb takes that file "
		"with -i, on any machine, and prints what it printed here.\n"
		"Make the archive soon after recording, while the programs and the kernel are "
		"still there. `perfsym why` shows beforehand what would be missing.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct archive_flags),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_SOURCE_TEXT,
	.run = run_archive,
};
