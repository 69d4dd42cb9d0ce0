#include "cli/process/stop_signals.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
	MESSAGE_GRACE_MS = 1000
};

static bool should_stop_recording(int number)
{
	struct sigaction action;

	switch (number) {
	case SIGBUS: /* if it were blocked, a fault would bypass its handler and kill the process */
	case SIGCONT:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
	case SIGURG:
	case SIGWINCH:
		return false;
	case SIGINT:
	case SIGQUIT:
	case SIGTERM:
		/*
		 * These stop a recording even if they were ignored: a shell starts background jobs
		 * with SIGINT and SIGQUIT ignored, and `kill` should still work on them.
		 */
		return true;
	default:
		return sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
	}
}

static bool is_requested(struct stop_request *request)
{
	return stop_signals_arrived(container_of(request, struct stop_signals, request));
}

struct error *stop_signals_catch(struct stop_signals *signals, const struct workload *workload)
{
	*signals = (struct stop_signals){ { is_requested }, workload, pthread_self() };

	/*
	 * Ignoring these signals makes a file size limit and a closed pipe ordinary write errors.
	 */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);

	/* Blocking SIGSEGV and its like is safe: the kernel still delivers a real fault. */
	sigemptyset(&signals->set);
	for (int number = 1; number <= SIGRTMAX; number++)
		if (number == SIGCHLD || should_stop_recording(number))
			sigaddset(&signals->set, number);
	sigprocmask(SIG_BLOCK, &signals->set, NULL);
	signals->fd = signalfd(-1, &signals->set, SFD_CLOEXEC | SFD_NONBLOCK);
	return signals->fd < 0 ? error_system(errno, "cannot catch signals") : NULL;
}

/*
 * Sends standard error to /dev/null if it is a full pipe that nobody reads, so that the final
 * messages cannot block the exit.
 */
static void drop_messages_if_blocked(void)
{
	if (poll(&(struct pollfd){ STDERR_FILENO, POLLOUT }, 1, MESSAGE_GRACE_MS) != 0)
		return;

	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (nowhere >= 0) {
		dup2(nowhere, STDERR_FILENO);
		close(nowhere);
	}
}

bool stop_signals_arrived(struct stop_signals *signals)
{
	struct signalfd_siginfo caught;

	assert(pthread_equal(signals->thread, pthread_self()));
	while (read(signals->fd, &caught, sizeof(caught)) == sizeof(caught)) {
		if (caught.ssi_signo == SIGCHLD)
			continue;
		if (caught.ssi_signo == SIGUSR2 && signals->takes_requests) {
			signals->has_request = true;
			continue;
		}
		/* See signals_survive_shrunken_files(). */
		if (caught.ssi_code == SI_QUEUE && caught.ssi_pid == (uint32_t)getpid())
			caught.ssi_signo = (uint32_t)caught.ssi_int;
		if (signals->workload && signals->workload->pid && caught.ssi_code != SI_KERNEL)
			kill(signals->workload->pid, (int)caught.ssi_signo);
		signals->has_arrived = true;
	}
	return signals->has_arrived;
}

void stop_signals_release(struct stop_signals *signals)
{
	if (signals->fd > 0) {
		for (int number = 1; signals->workload && number <= SIGRTMAX; number++)
			if (number != SIGCHLD && sigismember(&signals->set, number))
				workload_end_on_signal(signals->workload, number);
		signals->workload = NULL;
		if (stop_signals_arrived(signals))
			drop_messages_if_blocked();
		close(signals->fd);
		sigprocmask(SIG_UNBLOCK, &signals->set, NULL);
	}
	signals->fd = 0;
}
