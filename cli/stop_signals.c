#include "cli/stop_signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct error *stop_signals_catch(struct stop_signals *signals)
{
	struct sigaction hangup;

	/* A full disk and a closed pipe are then errors like any other. */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);

	sigemptyset(&signals->set);
	sigaddset(&signals->set, SIGINT);
	sigaddset(&signals->set, SIGTERM);
	sigaddset(&signals->set, SIGCHLD);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals->set, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals->set, NULL);
	signals->fd = signalfd(-1, &signals->set, SFD_CLOEXEC | SFD_NONBLOCK);
	return signals->fd < 0 ? error_system(errno, "cannot catch signals") : NULL;
}

bool stop_signals_arrived(const struct stop_signals *signals, const struct workload *workload)
{
	struct signalfd_siginfo caught;
	bool stop = false;

	while (read(signals->fd, &caught, sizeof(caught)) == sizeof(caught)) {
		if (caught.ssi_signo == SIGCHLD)
			continue;
		if (workload->pid && caught.ssi_code != SI_KERNEL)
			kill(workload->pid, (int)caught.ssi_signo);
		stop = true;
	}
	return stop;
}

void stop_signals_release(struct stop_signals *signals)
{
	if (signals->fd > 0) {
		stop_signals_arrived(signals, &(struct workload){ 0 });
		close(signals->fd);
		sigprocmask(SIG_UNBLOCK, &signals->set, NULL);
	}
	signals->fd = 0;
}
