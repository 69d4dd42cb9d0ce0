#include "capture/open.h"

#include <sys/syscall.h>
#include <unistd.h>

static int open_attr(struct perf_event_attr attr, struct event_place place, int leader_fd)
{
	attr.size = sizeof(attr);
	return (int)syscall(SYS_perf_event_open, &attr, place.cgroup_fd ?: place.thread, place.cpu,
			    leader_fd,
			    PERF_FLAG_FD_CLOEXEC | (place.cgroup_fd ? PERF_FLAG_PID_CGROUP : 0));
}

int event_request_open(const struct event_request *request, size_t site UNUSED,
		       struct event_place place, int leader_fd)
{
	return open_attr(request->attr, place, leader_fd);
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
