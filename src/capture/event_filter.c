#include "capture/event_filter.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/target.h"

struct error *capture_event_parse(const struct capture_event *given, struct event_list *events)
{
	size_t first = events->requests.count;

	TRY(event_list_parse(events, given->list));
	for (size_t i = first; i < events->requests.count; i++) {
		struct event_request *request = &events->requests.items[i];

		if ((given->filter || (given->excludes_self && !request->probe)) &&
		    request->attr.type != PERF_TYPE_TRACEPOINT)
			return error_new(
				ERROR_USAGE, "%s must follow -e TRACEPOINT, and %s is none",
				given->filter ? "--filter" : "--exclude-perf", request->name);
		request->filter = given->filter;
		request->excludes_self = given->excludes_self;
		request->follows_cgroups = given->follows_cgroups;
		if (given->has_every_hit)
			request->attr.sample_period = 1;
	}
	return NULL;
}

/* In a pid namespace our id in payloads is not known, so only the capture leaves our hits out. */
struct error *event_filter_set(const struct event_request *request, int fd)
{
	AUTO(text_free) struct text filter = { 0 };

	if (request->excludes_self && !request->probe && !is_in_pid_namespace())
		text_printf(&filter, "common_pid != %d%s", getpid(), request->filter ? " && " : "");
	/* The kernel reads a function's name up to the next space. */
	if (request->filter)
		text_printf(&filter, "( %s )", request->filter);
	if (!filter.size || filter.failed ||
	    ioctl(fd, PERF_EVENT_IOC_SET_FILTER, text_string(&filter)) == 0)
		return text_error(&filter);
	return error_system(errno, "--filter: the kernel refuses '%s' for %s",
			    request->filter ?: filter.data, request->name);
}
