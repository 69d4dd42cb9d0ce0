#include "cli/process/signals.h"

#include <assert.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/proc_maps.h"
#include "base/text.h"
#include "cli/progress.h"
#include "cli/verb.h"

static_assert(ATOMIC_INT_LOCK_FREE == 2, "a signal handler may use only lock-free atomics");
static atomic_int exit_holders, waiting_signal;

/*
 * With this handler, the write that raised the signal fails with an errno. SIG_IGN would do the
 * same, but child processes would inherit it.
 */
static void ignore_signal(int number UNUSED)
{
}

/*
 * Returns the path of the file that is mapped at `address`, or NULL. The path points into `line`.
 */
static const char *file_mapped_at(uintptr_t address, char *line, int size)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	struct proc_map map;
	char *path = NULL;

	while (maps && !path && fgets(line, size, maps))
		if (proc_map_parse(slice_of(line), &map) &&
		    mapping_has_address(&map.mapping, RUNTIME_ADDR(address)))
			path = strchr(line, '/');
	if (path)
		path[strcspn(path, "\n")] = '\0';
	return path && string_is_safe(path) ? path : NULL;
}

/*
 * This SIGBUS handler may use stdio and malloc(), because the fault comes from our own read of a
 * mapped file and never from inside them.
 */
static void report_shrunken_file(int number UNUSED, siginfo_t *fault, void *context UNUSED)
{
	char line[PATH_MAX + 128];
	const char *path = file_mapped_at((uintptr_t)fault->si_addr, line, sizeof(line));

	progress_end();
	dprintf(STDERR_FILENO, "perfsym: %s: it shrank or became unreadable while it was read\n",
		path ?: "a file");
	_exit(EXIT_ERROR);
}

void signals_install(void)
{
	struct sigaction failed_write = { .sa_handler = ignore_signal, .sa_flags = SA_RESTART };
	struct sigaction failed_read = { .sa_sigaction = report_shrunken_file,
					 .sa_flags = SA_SIGINFO };

	sigaction(SIGPIPE, &failed_write, NULL);
	sigaction(SIGXFSZ, &failed_write, NULL);
	sigaction(SIGBUS, &failed_read, NULL);
}

static void replace_lost_page(int number, siginfo_t *fault, void *context)
{
	size_t size = (size_t)getpagesize();
	void *page = (void *)((uintptr_t)fault->si_addr / size * size);

	if (fault->si_code <= 0)
		sigqueue(getpid(), SIGTERM, (union sigval){ .sival_int = number });
	else if (fault->si_code != BUS_ADRERR ||
		 mmap(page, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
			 page)
		report_shrunken_file(number, fault, context);
}

void signals_survive_shrunken_files(void)
{
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = replace_lost_page,
				       .sa_flags = SA_SIGINFO | SA_RESTART },
		  NULL);
}

static void die_unless_held(void)
{
	int number = waiting_signal;

	if (number && !exit_holders) {
		progress_end();
		signal(number, SIG_DFL);
		kill(getpid(), number);
	}
}

static void on_fatal_signal(int number)
{
	waiting_signal = number;
	die_unless_held();
}

void signals_allow_holding_exit(void)
{
	static const int fatal[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1,
				     SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM };
	struct sigaction action = { .sa_handler = on_fatal_signal, .sa_flags = SA_RESTART }, before;

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
}

void signals_hold_exit(void)
{
	exit_holders++;
}

void signals_release_exit(void)
{
	assert(exit_holders > 0);
	exit_holders--;
	die_unless_held();
}

bool signals_exit_is_waiting(void)
{
	return waiting_signal;
}
