#include "capture/open.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_attr(struct perf_event_attr attr, struct event_place place, int leader_fd)
{
	attr.size = sizeof(attr);
	return (int)syscall(SYS_perf_event_open, &attr, place.cgroup_fd ?: place.thread, place.cpu,
			    leader_fd,
			    PERF_FLAG_FD_CLOEXEC | (place.cgroup_fd ? PERF_FLAG_PID_CGROUP : 0));
}

static int open_probe(struct perf_event_attr attr, const struct probe *probe,
		      const struct probe_site *site, struct event_place place, int leader_fd)
{
	char path[32];

	assert(!attr.inherit); /* it would make the target's fork() fail: see probe_gate.h */
	/* The file's own path may by now lead to another build, with other instructions. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", probe->file.fd);
	attr.config |= site->semaphore << PROBE_CONFIG_SEMAPHORE_SHIFT;
	attr.config1 = (uintptr_t)(probe->is_in_kernel ? site->symbol : path);
	attr.config2 = site->offset;

	int fd = open_attr(attr, place, leader_fd);

	if (fd < 0 || !probe->gate_fd || ioctl(fd, PERF_EVENT_IOC_SET_BPF, probe->gate_fd) == 0)
		return fd;

	int errnum = errno;

	close(fd);
	errno = errnum;
	return -1;
}

int event_request_open(const struct event_request *request, size_t site, struct event_place place,
		       int leader_fd)
{
	const struct probe *probe = request->probe;

	return probe ? open_probe(request->attr, probe, &probe->sites.items[site], place, leader_fd)
		     : open_attr(request->attr, place, leader_fd);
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
