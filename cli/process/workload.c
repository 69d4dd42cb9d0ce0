#include "cli/process/workload.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	/* These are the exit statuses that a shell would give. */
	CANNOT_EXECUTE = 126,
	NOT_FOUND = 127,
	KILLED_BY_SIGNAL = 128,

	GRACE_STEPS = 200,
	GRACE_STEP_MICROSECONDS = 10000,
};

static volatile sig_atomic_t running_pid; /* read by the signal handler */

static struct {
	bool is_kept;
	sigset_t blocked;
	struct rlimit descriptors;
} inheritance;

void workload_keep_inheritance(void)
{
	inheritance.is_kept = sigprocmask(SIG_BLOCK, NULL, &inheritance.blocked) == 0 &&
			      getrlimit(RLIMIT_NOFILE, &inheritance.descriptors) == 0;
}

static void restore_inheritance(void)
{
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	setrlimit(RLIMIT_NOFILE, &inheritance.descriptors);
	sigprocmask(SIG_SETMASK, &inheritance.blocked, NULL);
}

/* A successful exec closes the channel; a failed one sends its errno. */
static _Noreturn void run_child(char **command, bool needs_stdout, int channel)
{
	char go;

	if (needs_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (read(channel, &go, 1) != 1)
		_exit(CANNOT_EXECUTE);
	if (inheritance.is_kept)
		restore_inheritance();
	execvp(command[0], command);

	int errnum = errno;

	send(channel, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	_exit(errnum == ENOENT ? NOT_FOUND : CANNOT_EXECUTE);
}

struct error *workload_fork(char **command, bool needs_stdout, struct workload *workload)
{
	int ends[2];

	/* If SIGCHLD were ignored, the command's exit status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_system(errno, "cannot run %s", command[0]);

	pid_t pid = fork();
	int errnum = errno;

	if (pid <= 0)
		close(ends[1]);
	if (pid == 0)
		run_child(command, needs_stdout, ends[0]);
	close(ends[0]);
	if (pid < 0)
		return error_system(errnum, "cannot run %s", command[0]);
	*workload = (struct workload){ .name = command[0], .pid = pid, .channel = ends[1] };
	return NULL;
}

static bool reap(struct workload *workload, int flags)
{
	int status;

	if (workload->pid &&
	    wait4(workload->pid, &status, flags, &workload->usage) == workload->pid) {
		running_pid = workload->pid = 0;
		workload->status = WIFSIGNALED(status) ? KILLED_BY_SIGNAL + WTERMSIG(status)
						       : WEXITSTATUS(status);
	}
	return !workload->pid;
}

static void close_channel(struct workload *workload)
{
	if (workload->channel)
		close(workload->channel);
	workload->channel = 0;
}

/* Passes on the signals that come first. A child that ends instead is left to be reaped. */
static bool await_exec_stop(pid_t pid)
{
	siginfo_t stop;

	while (waitid(P_PID, (id_t)pid, &stop, WEXITED | WSTOPPED | WNOWAIT) == 0 &&
	       stop.si_code == CLD_TRAPPED) {
		int event = stop.si_status >> 8;

		waitpid(pid, NULL, 0);
		if (event == PTRACE_EVENT_EXEC)
			return true;
		ptrace(PTRACE_CONT, pid, NULL, (long)(event ? 0 : stop.si_status));
	}
	return false;
}

static struct error *let_exec(struct workload *workload, bool is_traced)
{
	int errnum = 0;

	assert(workload->channel); /* the child was forked, and has not been released */
	if (send(workload->channel, "", 1, MSG_NOSIGNAL) != 1)
		errnum = errno;
	workload->is_held = !errnum && is_traced && await_exec_stop(workload->pid);
	if (!errnum && read(workload->channel, &errnum, sizeof(errnum)) < 0)
		errnum = errno;
	close_channel(workload);
	if (!errnum)
		return NULL;
	reap(workload, 0);
	return error_system(errnum, "cannot run %s", workload->name);
}

struct error *workload_stop_after_exec(struct workload *workload)
{
	if (ptrace(PTRACE_SEIZE, workload->pid, NULL,
		   (long)(PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL)) != 0)
		return error_system(errno, "cannot hold %s at its start, to find its variables",
				    workload->name);
	TRY(let_exec(workload, true));
	return workload->is_held
		       ? NULL
		       : error_new(ERROR_SYSTEM, "%s ended before it began", workload->name);
}

struct error *workload_release(struct workload *workload)
{
	if (!workload->is_held)
		return let_exec(workload, false);
	workload->is_held = false;
	return ptrace(PTRACE_DETACH, workload->pid, NULL, NULL) == 0
		       ? NULL
		       : error_system(errno, "cannot run %s", workload->name);
}

bool workload_has_ended(struct workload *workload)
{
	return reap(workload, WNOHANG);
}

static void end_workload_and_die(int number)
{
	if (running_pid)
		kill(running_pid, SIGTERM);
	raise(number);
}

void workload_end_on_signal(const struct workload *workload, int number)
{
	struct sigaction action = { .sa_handler = end_workload_and_die,
				    .sa_flags = (int)SA_RESETHAND },
			 before;

	running_pid = workload->pid;
	if (running_pid && sigaction(number, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
		sigaction(number, &action, NULL);
}

void workload_wait(struct workload *workload)
{
	for (int step = 0; step < GRACE_STEPS && !workload_has_ended(workload); step++)
		usleep(GRACE_STEP_MICROSECONDS);
	workload_end(workload);
}

void workload_end(struct workload *workload)
{
	close_channel(workload);
	if (workload->pid) {
		kill(workload->pid, workload->is_held ? SIGKILL : SIGTERM);
		kill(workload->pid, SIGCONT);
	}
	reap(workload, 0);
}
