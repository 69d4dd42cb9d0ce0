#include "cli/tui/screen.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/progress.h"
#include "cli/tui/browser.h"
#include "cli/tui/pen.h"

/* It defines a macro for every capability, such as `lines` and `columns`, so it comes last. */
#include <term.h>

enum {
	ESCAPE_DELAY_MS = 50,
	/* Another thread may take the signal of a resize, so waits are short. */
	SCREEN_LONGEST_WAIT_MS = 200,
};

static const int fatal_signals[] = {
	SIGHUP,	 SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,
	SIGSEGV, SIGPIPE, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU
};

/* All that a signal handler needs to give the terminal back, since it may not call curses. */
static struct {
	bool is_held;
	struct termios modes;
	char sequence[256];
	size_t sequence_size;
	struct sigaction actions[ARRAY_SIZE(fatal_signals)];
} before;

static void restore_signals(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], &before.actions[i], NULL);
}

static void restore_terminal(void)
{
	if (!before.is_held)
		return;

	UNUSED ssize_t written = write(STDOUT_FILENO, before.sequence, before.sequence_size);

	tcsetattr(STDIN_FILENO, TCSANOW, &before.modes);
}

static void restore_and_die(int number, siginfo_t *info, UNUSED void *context)
{
	restore_terminal();
	restore_signals();
	/* A fault comes again by itself, with its address. */
	if (info->si_code <= 0 || (number != SIGBUS && number != SIGSEGV))
		raise(number);
}

static int add_to_sequence(int character)
{
	if (before.sequence_size < sizeof(before.sequence))
		before.sequence[before.sequence_size++] = (char)character;
	return character;
}

static void catch_signals(void)
{
	const char *steps[] = { exit_attribute_mode, keypad_local, cursor_normal, exit_ca_mode };
	struct sigaction action = { .sa_sigaction = restore_and_die, .sa_flags = SA_SIGINFO };

	before.sequence_size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		if (steps[i])
			tputs(steps[i], 1, add_to_sequence);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		if (before.actions[i].sa_handler != SIG_IGN)
			sigaction(fatal_signals[i], &action, NULL);
	}
}

static bool terminal_can_show_views(void)
{
	int status;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
	    setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return false;

	bool can_move = cursor_address;

	del_curterm(cur_term);
	return can_move;
}

struct error *tui_choose(bool wants_text, bool insists, bool *browses)
{
	*browses = !wants_text && terminal_can_show_views();
	if (insists && !*browses)
		return error_new(ERROR_USAGE,
				 "--tui needs a terminal, and no flag that asks for text");
	return NULL;
}

struct error *screen_open(struct tui_screen *screen, struct profile_feed *feed)
{
	if (tcgetattr(STDIN_FILENO, &before.modes) < 0)
		return error_system(errno, "standard input");
	/* Before curses adds handlers of its own. */
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], NULL, &before.actions[i]);
	/* Curses calls exit() when it runs out of memory. */
	if (atexit(restore_terminal) != 0)
		return error_no_memory();
	progress_end();
	before.is_held = true;
	setlocale(LC_CTYPE, "");
	errno = 0;
	*screen = (struct tui_screen){ newterm(NULL, stdout, stdin), feed };
	if (!screen->terminal)
		return error_if_starved()
			       ?: error_new(ERROR_UNSUPPORTED,
					    "cannot use this terminal; try --stdio");
	catch_signals();
	console_hold_notices(true);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	pen_choose_styles(console_wants_color());
	return NULL;
}

void screen_close(struct tui_screen *screen)
{
	if (!screen->terminal)
		return;
	endwin();
	before.is_held = false;
	restore_signals();
	/* Not delscreen(), which crashes if curses ever failed to allocate. */
	screen->terminal = NULL;
	console_hold_notices(false);
}

static bool terminal_is_gone(int timeout_ms)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };

	return poll(&input, 1, timeout_ms) > 0 && (input.revents & (POLLHUP | POLLERR | POLLNVAL));
}

struct error *screen_next_key(struct tui_screen *screen, bool takes_news, int *key)
{
	struct profile_feed *feed = screen->feed;

	while ((*key = getch()) == ERR) {
		bool is_sampling = feed && !feed->has_ended;

		if (feed && feed->has_news && takes_news && !screen->is_frozen) {
			*key = KEY_NEWS;
			break;
		}
		if (terminal_is_gone(is_sampling ? 0 : SCREEN_LONGEST_WAIT_MS)) {
			screen->is_quitting = true;
			*key = KEY_ESCAPE;
			break;
		}
		if (is_sampling)
			TRY(feed->wait(feed, STDIN_FILENO));
	}
	if (*key == '\r' || *key == KEY_ENTER)
		*key = '\n';
	return NULL;
}
