#include "capture/open.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/probe_relay.h"

static int open_attr(struct perf_event_attr attr, struct event_place place, int leader_fd)
{
	attr.size = sizeof(attr);
	return (int)syscall(SYS_perf_event_open, &attr, place.cgroup_fd ?: place.thread, place.cpu,
			    leader_fd,
			    PERF_FLAG_FD_CLOEXEC | (place.cgroup_fd ? PERF_FLAG_PID_CGROUP : 0));
}

/* Returns `fd` if the step that follows its opening succeeded, and otherwise closes it. */
static int keep_if(int fd, bool is_done)
{
	int errnum = errno;

	if (is_done)
		return fd;
	close(fd);
	errno = errnum;
	return -1;
}

int probe_site_open(struct perf_event_attr attr, const struct probe *probe,
		    const struct probe_site *site, struct event_place place, int leader_fd,
		    int program_fd)
{
	char path[32];

	attr.inherit = false; /* it would make the target's fork() fail: see probe_gate.h */
	/* The file's own path may by now lead to another build, with other instructions. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", probe->file.fd);
	attr.config |= site->semaphore << PROBE_CONFIG_SEMAPHORE_SHIFT;
	attr.config1 = (uintptr_t)(probe->is_in_kernel ? site->symbol : path);
	attr.config2 = site->offset;

	int fd = open_attr(attr, place, leader_fd);

	return fd < 0 || !program_fd ? fd
				     : keep_if(fd, !ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd));
}

static int open_relayed(struct perf_event_attr attr, const struct probe *probe,
			struct event_place place)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	attr.inherit = false;

	int fd = open_attr(attr, place, -1);

	return fd < 0 ? fd : keep_if(fd, probe_relay_connect(probe, place.cpu, fd));
}

int event_request_open(const struct event_request *request, size_t site, struct event_place place,
		       int leader_fd)
{
	const struct probe *probe = request->probe;

	if (!probe)
		return open_attr(request->attr, place, leader_fd);
	if (event_request_is_relayed(request))
		return open_relayed(request->attr, probe, place);
	return probe_site_open(request->attr, probe, &probe->sites.items[site], place, leader_fd,
			       probe->gate.program_fd);
}

int perf_event_open(const struct perf_event_attr *attr, int32_t thread, int32_t cpu, int leader_fd)
{
	return open_attr(*attr, (struct event_place){ thread, cpu }, leader_fd);
}

bool perf_event_can_open(const struct perf_event_attr *attr, int32_t thread, int32_t cpu)
{
	int fd = perf_event_open(attr, thread, cpu, -1);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

bool perf_event_is_known(struct perf_event_attr attr)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.disabled = attr.exclude_kernel = true;
	return perf_event_can_open(&attr, 0, -1);
}
