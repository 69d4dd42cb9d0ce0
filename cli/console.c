#include "cli/console.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/output_file.h"
#include "cli/common.h"
#include "cli/process/pager.h"
#include "cli/process/signals.h"

enum {
	PROGRESS_DELAY_MS = 400,
	PROGRESS_INTERVAL_MS = 100,
	PROGRESS_WIDTH = 30,
};

static struct {
	enum flag_choice color;
	bool is_quiet, is_verbose, wants_no_pager;

	/* Notices come from any thread, so the members below change only under this lock. */
	pthread_mutex_t lock;
	struct pager pager;
	bool pager_was_tried, holds_notices;
	bool output_is_on_screen, progress_is_on_screen;
	uint64_t next_progress_ms;
	struct text held;
} console = { .lock = PTHREAD_MUTEX_INITIALIZER };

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

bool console_is_terminal(void)
{
	return isatty(STDOUT_FILENO);
}

static bool terminal_is_capable(int fd)
{
	const char *name = getenv("TERM");

	return isatty(fd) && name && !streq(name, "dumb");
}

bool console_wants_color(void)
{
	const char *refusal = getenv("NO_COLOR");

	if (console.color != CHOICE_DEFAULT)
		return console.color == CHOICE_YES;
	return terminal_is_capable(STDOUT_FILENO) && !(refusal && refusal[0]);
}

static void erase_progress(void)
{
	if (console.progress_is_on_screen)
		fputs("\r\033[K", stderr);
	console.progress_is_on_screen = false;
}

static void prepare_output(bool is_paged)
{
	LOCK(&console.lock);
	if (console.pager_was_tried)
		return;
	console.pager_was_tried = true;
	console.output_is_on_screen = console_is_terminal();
	if (console.output_is_on_screen)
		erase_progress();
	if (console.output_is_on_screen && is_paged && !console.wants_no_pager)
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
	erase_progress();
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
	erase_progress();
	fprintf(stderr, "perfsym: %s%s\n", label, message);
}

/* Limits how often the bar is drawn. The first delay spares quick work any bar. */
static bool progress_is_due(void)
{
	uint64_t now = clock_now_ms(CLOCK_MONOTONIC);

	if (!console.next_progress_ms)
		console.next_progress_ms = now + PROGRESS_DELAY_MS;
	if (now < console.next_progress_ms)
		return false;
	console.next_progress_ms = now + PROGRESS_INTERVAL_MS;
	return terminal_is_capable(STDERR_FILENO);
}

static void show_progress(const struct notifier *notifier UNUSED, const char *activity,
			  uint64_t done, uint64_t total)
{
	static const char bar[PROGRESS_WIDTH + 1] = "##############################";

	LOCK(&console.lock);
	if (done == total)
		erase_progress();
	if (done == total || console.is_quiet || console.holds_notices ||
	    console.output_is_on_screen || !progress_is_due())
		return;

	double share = done < total ? (double)done / (double)total : 1;

	if (total)
		fprintf(stderr, "\r%.38s [%-*.*s] %3.0f%%\033[K", activity, PROGRESS_WIDTH,
			(int)(share * PROGRESS_WIDTH), bar, share * 100);
	else
		fprintf(stderr, "\r%.60s: %.1f MB\033[K", activity, (double)done / 1e6);
	console.progress_is_on_screen = true;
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
	erase_progress();
}

void console_finish(void)
{
	LOCK(&console.lock);
	pager_finish(&console.pager);
	release_notices();
}

void console_print_error(const struct error *error)
{
	fprintf(stderr, "perfsym: %s\n", error->message);
}
