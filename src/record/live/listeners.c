#include "record/live/listeners.h"

#include <errno.h>
#include <unistd.h>

#include "capture/plan.h"

static struct error *open_all(struct listeners *listeners, const struct perf_event_attr *attr,
			      const struct number_set *cpus, size_t pages)
{
	TRY(vec_reserve(&listeners->list, cpus->list.count));
	vec_for_each(cpu, &cpus->list) {
		int fd = perf_event_open(attr, ANY_THREAD, *cpu, -1);

		if (fd < 0)
			return error_system(errno, "cannot listen on CPU %d", *cpu);
		listeners->list.items[listeners->list.count++] = (struct listener){ fd };
		if (!ring_map(&vec_last(&listeners->list)->ring, fd, pages))
			return error_new(ERROR_LIMIT, "no more memory may be locked");
	}
	return NULL;
}

struct error *listeners_open(struct listeners *listeners, struct perf_event_attr attr,
			     const struct number_set *cpus, size_t pages)
{
	attr.watermark = true;
	attr.wakeup_watermark = 1;
	for (;; pages /= 2) {
		struct error *error = open_all(listeners, &attr, cpus, pages);

		if (error)
			listeners_close(listeners);
		if (!error || error->code != ERROR_LIMIT || pages == 1)
			return error;
		error_free(error);
	}
}

void listeners_close(struct listeners *listeners)
{
	vec_for_each(listener, &listeners->list) {
		ring_unmap(&listener->ring);
		close(listener->fd);
	}
	vec_free(&listeners->list);
}

struct error *listeners_read(struct listeners *listeners, listener_visitor *visit, void *context)
{
	union record_buffer spare;

	vec_for_each(listener, &listeners->list) {
		ring_begin_pass(&listener->ring);
		for (const struct perf_event_header *record;
		     (record = ring_next(&listener->ring, &spare));)
			TRY(visit(context, record));
	}
	return NULL;
}
