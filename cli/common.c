#include "cli/common.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/process/signals.h"
#include "output/dump/header.h"
#include "recording/read/saved_pipe.h"

struct error *common_options_check(const struct common_options *common)
{
	const char *servers = common->search.debuginfod;

	/* Its value is optional, so it may have taken the name of a symbol or a recording. */
	if (servers && *servers && !strstr(servers, "://"))
		return error_new(ERROR_USAGE,
				 "--debuginfod takes URLs, not '%s'; for none, put it last",
				 servers);
	return NULL;
}

bool input_is_piped(void)
{
	struct stat status;

	return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

struct error *common_input_path(const struct common_options *common, const char **path)
{
	if (common->inputs.list.count)
		*path = common->inputs.list.items[0];
	else
		*path = common->default_input ?: input_is_piped() ? "-" : "perf.data";
	if (common->inputs.list.count > 1)
		return error_new(ERROR_USAGE, "it reads one recording, and -i was given %zu times",
				 common->inputs.list.count);
	return NULL;
}

/* --host alone leaves the guests out, and --guest alone the host. */
static bool is_left_out(enum flag_choice side, enum flag_choice other)
{
	return side == CHOICE_NO || (side == CHOICE_DEFAULT && other == CHOICE_YES);
}

struct session_options common_session_options(const struct common_options *common,
					      struct resolve_options wanted)
{
	struct session_options options = {
		.search = common->search,
		.resolve = wanted,
		.filter = common->filter,
		.selection = common->selection,
		.notifier = console_notifier(),
		.jobs = common->jobs,
	};

	options.search.may_map = options.search.keeps_boot_table = true;
	if (!options.search.debuginfod || !options.search.debuginfod[0])
		options.search.debuginfod = getenv("DEBUGINFOD_URLS");
	else /* the only way to tell libdebuginfod; if it fails, fetching says so */
		setenv("DEBUGINFOD_URLS", options.search.debuginfod, true);
	if (options.search.debuginfod && options.search.debuginfod[0])
		signals_allow_holding_exit();

	options.resolve.inlines &= common->inlines != CHOICE_NO;
	options.resolve.no_demangle = common->demangle == CHOICE_NO;
	options.resolve.parameters = common->verbose;
	options.resolve.max_stack = common->max_stack;

	options.filter.no_host = is_left_out(common->host, common->guest);
	options.filter.no_guest = is_left_out(common->guest, common->host);
	return options;
}

/* perf refuses such a file. We distrust every file, so a remark is enough. */
void common_remark_on_owner(const struct common_options *common, const char *path)
{
	struct stat status;

	if (!common->force && stat(path, &status) == 0 && status.st_uid != 0 &&
	    status.st_uid != geteuid())
		notify(console_notifier(), NOTICE_NOTE,
		       "%s belongs to another user (-f hides this)", path);
}

static void do_nothing(int signal UNUSED)
{
}

/* The first Ctrl-C is for the recorder that feeds the pipe: all it has sent still counts. */
struct error *input_save_pipe(const char *path, struct file *copy)
{
	struct sigaction once = { .sa_handler = do_nothing, .sa_flags = (int)SA_RESETHAND }, usual;

	sigaction(SIGINT, &once, &usual);

	struct error *error = save_if_pipe(path, console_notifier(), copy);

	sigaction(SIGINT, &usual, NULL);
	return error;
}

struct error *common_open_input(const struct common_options *common, const char *path,
				struct input *input)
{
	struct session_options options =
		common_session_options(common, (struct resolve_options){ 0 });

	if (!path)
		TRY(common_input_path(common, &path));
	TRY(input_open(path, &options, input));
	common_remark_on_owner(common, path);
	return NULL;
}

struct error *common_start_input(const struct common_options *common, struct resolve_options wanted,
				 struct input *input)
{
	return input_start(input, common_session_options(common, wanted));
}

struct error *input_print_header(const struct input *input, bool in_full)
{
	AUTO(text_free) struct text text = { 0 };

	header_print(&text, input->info, in_full);
	return text_flush(&text, console_paged_output());
}
