#include "cli/process/pager.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"

/*
 * LESS defaults to perf's options: quit if the text fits, pass colours on, cut long lines, and
 * leave the text on screen.
 */
#define RUN_PAGER "export LESS=\"${LESS-FRSX}\"; eval \"$0\""

static const char *pager_command(void)
{
	const char *command = getenv("PERF_PAGER");

	if (!command)
		command = getenv("PAGER");
	if (!command)
		return "if command -v less >/dev/null; then exec less; else exec cat; fi";
	return command[0] && !streq(command, "cat") ? command : NULL;
}

void pager_start(struct pager *pager)
{
	const char *command = pager_command();
	const char *words[] = { "sh", "-c", RUN_PAGER, command, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int ends[2];

	assert(!pager->pid);
	if (!command || pipe2(ends, O_CLOEXEC) != 0)
		return;
	/* The first output may come from a thread of the pool, which blocks signals. */
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	if (posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO) == 0 &&
	    posix_spawn(&pager->pid, "/bin/sh", &actions, &attributes, (char **)words, environ) ==
		    0) {
		pager->fd = ends[1];
		/*
		 * The pager handles Ctrl-C. If we died of it, the shell would draw over the pager.
		 */
		signal(SIGINT, SIG_IGN);
	} else {
		pager->pid = 0;
		close(ends[1]);
	}
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	close(ends[0]);
}

void pager_finish(struct pager *pager)
{
	if (!pager->pid)
		return;
	close(pager->fd);
	while (waitpid(pager->pid, NULL, 0) < 0 && errno == EINTR)
		;
	pager->pid = 0;
}
