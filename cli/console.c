#include "cli/console.h"

#include <stdio.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/output_file.h"
#include "cli/common.h"
#include "cli/process/pager.h"
#include "cli/process/signals.h"
#include "cli/progress.h"

static struct {
	enum flag_choice color;
	bool is_quiet, is_verbose, wants_no_pager;

	/* Notices come from any thread, so the members below change only under this lock. */
	pthread_mutex_t lock;
	struct pager pager;
	bool pager_was_tried, holds_notices;
	struct text held;
} console = { .lock = PTHREAD_MUTEX_INITIALIZER };

static bool terminal_is_capable(int fd)
{
	const char *name = getenv("TERM");

	return isatty(fd) && name && !streq(name, "dumb");
}

struct error *console_configure(const struct common_options *common)
{
	const char *color = common->color ?: "auto";

	console.is_quiet = common->quiet;
	console.is_verbose = common->verbose;
	console.wants_no_pager = common->no_pager;
	if (streq(color, "always") || !color[0])
		console.color = CHOICE_YES;
	else if (streq(color, "never"))
		console.color = CHOICE_NO;
	else if (!streq(color, "auto"))
		return error_new(ERROR_USAGE, "--color takes always, never or auto, not '%s'",
				 color);
	return NULL;
}

void console_show_progress(bool reads_recordings)
{
	if (console.is_quiet || !terminal_is_capable(STDERR_FILENO))
		return;
	progress_enable(reads_recordings);
	/* That handler erases the line. */
	if (reads_recordings)
		signals_allow_holding_exit();
}

bool console_is_terminal(void)
{
	return isatty(STDOUT_FILENO);
}

bool console_wants_color(void)
{
	const char *refusal = getenv("NO_COLOR");

	if (console.color != CHOICE_DEFAULT)
		return console.color == CHOICE_YES;
	return terminal_is_capable(STDOUT_FILENO) && !(refusal && refusal[0]);
}

static void prepare_output(bool is_paged)
{
	LOCK(&console.lock);
	if (console.pager_was_tried)
		return;
	console.pager_was_tried = true;
	progress_yield_to(STDOUT_FILENO);
	if (is_paged && console_is_terminal() && !console.wants_no_pager)
		pager_start(&console.pager);
}

static struct error *write_output(struct sink *sink, const void *data, size_t size)
{
	prepare_output(sink == console_paged_output());

	struct fd_sink out =
		fd_sink_on(console.pager.pid ? console.pager.fd : STDOUT_FILENO, "standard output");

	return out.sink.write(&out.sink, data, size);
}

struct sink *console_output(void)
{
	static struct sink sink = { write_output };

	return &sink;
}

struct sink *console_paged_output(void)
{
	static struct sink sink = { write_output };

	return &sink;
}

static void release_notices(void)
{
	if (console.held.size)
		fputs(text_string(&console.held), stderr);
	text_free(&console.held);
}

static void show_notice(const struct notifier *notifier UNUSED, enum notice level,
			const char *message)
{
	const char *label = level == NOTICE_WARNING ? "warning: " : "";

	if (console.is_quiet || (level == NOTICE_DETAIL && !console.is_verbose))
		return;

	LOCK(&console.lock);
	if (console.holds_notices || (console.pager.pid && isatty(STDERR_FILENO))) {
		text_printf(&console.held, "perfsym: %s%s\n", label, message);
		return;
	}
	progress_suspend();
	fprintf(stderr, "perfsym: %s%s\n", label, message);
	progress_resume();
}

static void show_progress(const struct notifier *notifier UNUSED, const char *activity,
			  uint64_t done, uint64_t total)
{
	progress_report(activity, done, total);
}

const struct notifier *console_notifier(void)
{
	static const struct notifier notifier = {
		show_notice,	      show_progress,	       signals_hold_exit,
		signals_release_exit, signals_exit_is_waiting,
	};

	return &notifier;
}

void console_hold_notices(bool hold)
{
	LOCK(&console.lock);
	console.holds_notices = hold;
}

void console_finish(void)
{
	progress_end();

	LOCK(&console.lock);
	pager_finish(&console.pager);
	release_notices();
}

void console_print_error(const struct error *error)
{
	fprintf(stderr, "perfsym: %s\n", error->message);
}
