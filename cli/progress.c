#include "cli/progress.h"

#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/held_signals.h"
#include "base/lock.h"

#define ERASE_TO_END "\033[K"

enum {
	PROGRESS_DELAY_MS = 400,
	PROGRESS_INTERVAL_MS = 100,
	PROGRESS_BAR_WIDTH = 30,
	PROGRESS_LINE_WIDTH = 128,
	USUAL_COLUMNS = 80,
	PROGRESS_LONGEST_DRAW_MS = 200,
};

static struct {
	bool fills_gaps;
	/* A signal handler can take no lock, so progress_end() goes by these alone. */
	atomic_bool is_enabled, is_drawing, is_on_screen;

	pthread_mutex_t lock;
	bool was_started;
	const char *activity; /* NULL between two */
	uint64_t done, total, began_ms;
	char drawn[PROGRESS_LINE_WIDTH];
} progress = { .lock = PTHREAD_MUTEX_INITIALIZER };

void progress_enable(bool fills_gaps)
{
	progress.fills_gaps = fills_gaps;
	progress.is_enabled = true;
}

/* A terminal that was stopped with Ctrl-S must not stop the work. */
static bool write_if_ready(const char *text)
{
	return poll(&(struct pollfd){ STDERR_FILENO, POLLOUT }, 1, 0) == 1 &&
	       write(STDERR_FILENO, text, strlen(text)) > 0;
}

static void erase(void)
{
	if (atomic_exchange(&progress.is_on_screen, false))
		write_if_ready("\r" ERASE_TO_END);
}

static void compose(char line[PROGRESS_LINE_WIDTH], uint64_t seconds)
{
	static const char bar[PROGRESS_BAR_WIDTH + 1] = "##############################";
	double share = progress.total ? MIN((double)progress.done / (double)progress.total, 1) : 0;

	if (!progress.activity)
		snprintf(line, PROGRESS_LINE_WIDTH, "working, %" PRIu64 " s", seconds);
	else if (!progress.total)
		snprintf(line, PROGRESS_LINE_WIDTH, "%.32s: %.1f MB, %" PRIu64 " s",
			 progress.activity, (double)progress.done / 1e6, seconds);
	else
		snprintf(line, PROGRESS_LINE_WIDTH, "%.32s [%-*.*s] %3u%%, %" PRIu64 " s",
			 progress.activity, PROGRESS_BAR_WIDTH, (int)(share * PROGRESS_BAR_WIDTH),
			 bar, (unsigned)(share * 100), seconds);
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

static void draw(void)
{
	char line[PROGRESS_LINE_WIDTH], sequence[sizeof(line) + sizeof("\r\r" ERASE_TO_END)];
	struct winsize size = { 0 };

	compose(line, (clock_now_ms(CLOCK_MONOTONIC) - progress.began_ms) / 1000);
	if (is_in_background() || (progress.is_on_screen && streq(line, progress.drawn)))
		return;
	memcpy(progress.drawn, line, sizeof(line));
	/* A line that wrapped could not be erased. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	/* The cursor goes back, so that what another program prints begins at the margin. */
	snprintf(sequence, sizeof(sequence), "\r%.*s" ERASE_TO_END "\r",
		 (size.ws_col ?: USUAL_COLUMNS) - 1, line);
	progress.is_drawing = true;
	if (progress.is_enabled && write_if_ready(sequence))
		progress.is_on_screen = true;
	progress.is_drawing = false;
}

static void *keep_drawing(void *unused UNUSED)
{
	for (poll(NULL, 0, PROGRESS_DELAY_MS); progress.is_enabled;
	     poll(NULL, 0, PROGRESS_INTERVAL_MS)) {
		LOCK(&progress.lock);
		if ((progress.activity || progress.fills_gaps) &&
		    clock_now_ms(CLOCK_MONOTONIC) - progress.began_ms >= PROGRESS_DELAY_MS)
			draw();
	}
	return NULL;
}

static void start_drawing(void)
{
	HOLD_SIGNALS();
	pthread_t thread;

	progress.was_started = true;
	if (pthread_create(&thread, NULL, keep_drawing, NULL) == 0)
		pthread_detach(thread);
}

void progress_report(const char *activity, uint64_t done, uint64_t total)
{
	if (!progress.is_enabled)
		return;

	LOCK(&progress.lock);
	if (!progress.was_started || (!progress.activity && !progress.fills_gaps))
		progress.began_ms = clock_now_ms(CLOCK_MONOTONIC);
	if (!progress.was_started)
		start_drawing();
	progress.activity = done == total ? NULL : activity;
	progress.done = done;
	progress.total = total;
	if (!progress.activity && !progress.fills_gaps)
		erase();
}

void progress_suspend(void)
{
	pthread_mutex_lock(&progress.lock);
	erase();
}

void progress_resume(void)
{
	pthread_mutex_unlock(&progress.lock);
}

void progress_end(void)
{
	progress.is_enabled = false;
	for (int waited = 0; progress.is_drawing && waited < PROGRESS_LONGEST_DRAW_MS; waited++)
		poll(NULL, 0, 1);
	erase();
}

void progress_yield_to(int fd)
{
	struct stat status;

	if (progress.is_enabled && (isatty(fd) || fstat(fd, &status) != 0 ||
				    S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		progress_end();
}
