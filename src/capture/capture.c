#include "capture/capture.h"

#include <errno.h>
#include <poll.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/cursor.h"
#include "capture/counters.h"
#include "capture/module_watch.h"
#include "capture/snapshot.h"
#include "recording/sample.h"

struct capture {
	struct capture_options options;
	struct plan plan;
	struct recording_info info;
	struct counters counters;
	struct module_watch modules;
	VEC(struct pollfd) polled; /* the CPUs, then the module listeners, then the caller's */
	uint64_t lost;
};

static struct error *describe_machine(struct recording_info *info)
{
	struct utsname names;

	uname(&names);
	info->path = "the running machine";
	info->is_live = true;
	info->hostname = TRY_ALLOC(arena_strdup_safe(&info->arena, names.nodename));
	info->release = TRY_ALLOC(arena_strdup_safe(&info->arena, names.release));
	info->arch = arch_from_name(names.machine);
	info->tool_version = "perfsym " PERFSYM_VERSION;
	info->cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
	return NULL;
}

static struct error *describe_tracepoints(const struct event_list *events,
					  struct recording_info *info)
{
	AUTO(text_free) struct text data = { 0 };

	if (!events->tracepoints.list.count)
		return NULL;
	TRY(tracefs_describe(&events->tracefs, &events->tracepoints, &data));
	info->tracing_data.data = TRY_ALLOC(arena_copy(&info->arena, data.data, data.size));
	info->tracing_data.size = data.size;
	return NULL;
}

struct error *capture_open(const struct capture_options *options, struct capture **result)
{
	AUTO(capture_closep) struct capture *capture = TRY_ALLOC(calloc(1, sizeof(*capture)));

	capture->options = *options;
	TRY(plan_make(options, &capture->plan));
	TRY(describe_machine(&capture->info));
	TRY(describe_tracepoints(&capture->plan.events, &capture->info));
	TRY(counters_open(&capture->plan, options, &capture->info, &capture->counters));
	*result = TAKE(capture);
	return NULL;
}

void capture_close(struct capture *capture)
{
	module_watch_close(&capture->modules);
	counters_close(&capture->counters);
	recording_info_free(&capture->info);
	plan_free(&capture->plan);
	vec_free(&capture->polled);
	free(capture);
}

struct recording_info *capture_info(struct capture *capture)
{
	return &capture->info;
}

static struct error *watch_kernel(struct capture *capture, const struct synthesizer *to)
{
	capture->modules.clock = capture->plan.clock;
	TRY(module_watch_start(&capture->modules, &capture->plan.target.online_cpus, to));
	if (capture->modules.known.is_restricted)
		notify(capture->options.notifier, NOTICE_WARNING,
		       "the kernel hides its addresses from this user, so its samples will have no "
		       "names; run as root, or run: sudo sysctl kernel.kptr_restrict=0");
	return NULL;
}

struct error *capture_start(struct capture *capture, struct text *records)
{
	struct synthesizer to = { records, capture->counters.tracker };

	if (capture->plan.samples_kernel)
		TRY(watch_kernel(capture, &to));
	TRY(snapshot_guests(&to, &capture->options));
	TRY(counters_switch(&capture->counters, COUNTERS_TRACKING));
	if (capture->plan.samples_kernel)
		TRY(snapshot_bpf(&to));
	TRY(snapshot_threads(&to, &capture->plan.target, capture->options.notifier));
	TRY(text_error(records));
	return counters_switch(&capture->counters, COUNTERS_ON);
}

static struct error *choose_descriptors(struct capture *capture, int fd)
{
	capture->polled.count = 0;
	vec_for_each(cpu, &capture->counters.cpus) {
		const struct counter *counter = cpu_counter_to_poll(cpu);

		TRY(vec_push(&capture->polled,
			     (struct pollfd){ counter ? counter->fd : -1, POLLIN }));
	}
	vec_for_each(listener, &capture->modules.listeners)
		TRY(vec_push(&capture->polled, (struct pollfd){ listener->fd, POLLIN }));
	return vec_push(&capture->polled, (struct pollfd){ fd, POLLIN });
}

struct error *capture_wait(struct capture *capture, int fd, int timeout_ms, struct wakeup *wakeup)
{
	TRY(choose_descriptors(capture, fd));
	if (poll(capture->polled.items, capture->polled.count, timeout_ms) < 0 && errno != EINTR)
		return error_system(errno, "cannot wait for samples");

	*wakeup = (struct wakeup){ .fd_is_ready = vec_last(&capture->polled)->revents,
				   .target_ended = true };
	for (size_t i = 0; i < capture->counters.cpus.count; i++) {
		struct cpu_counters *cpu = &capture->counters.cpus.items[i];

		if (capture->polled.items[i].revents & (POLLHUP | POLLERR))
			cpu_counters_skip_ended(cpu);
		if (cpu_counter_to_poll(cpu))
			wakeup->target_ended = false;
	}
	return NULL;
}

static struct perf_event_header header_at(const struct text *records, size_t offset)
{
	struct perf_event_header header;

	memcpy(&header, records->data + offset, sizeof(header));
	return header;
}

static void check_records(struct capture *capture, struct text *records, size_t offset)
{
	for (struct perf_event_header header; offset < records->size; offset += header.size) {
		header = header_at(records, offset);
		if (header.type == RECORD_LOST)
			capture->lost += load_u64(records->data + offset, 2);
		/* Meant for another recorder's event: see set_tracking() in plan.c. */
		if (header.type == RECORD_MMAP2 && !capture->counters.tracker->attr.build_id) {
			header.misc &= (uint16_t)~PERF_RECORD_MISC_MMAP_BUILD_ID;
			memcpy(records->data + offset, &header, sizeof(header));
		}
	}
}

struct error *capture_read(struct capture *capture, struct text *records)
{
	size_t start = records->size;

	vec_for_each(cpu, &capture->counters.cpus)
		if (cpu->ring.control)
			ring_drain(&cpu->ring, records);
	check_records(capture, records, start);
	TRY(module_watch_update(&capture->modules,
				&(struct synthesizer){ records, capture->counters.tracker }));
	return text_error(records);
}

struct error *capture_stop(struct capture *capture, struct text *records)
{
	TRY(counters_switch(&capture->counters, COUNTERS_OFF));
	TRY(capture_read(capture, records));

	/* The kernel reports a loss with the next record that fits, and none will come. */
	uint64_t lost = counters_lost(&capture->counters);
	struct synthesizer to = { records, capture->counters.tracker,
				  clock_now(capture->plan.clock) };

	if (lost > capture->lost) {
		synthesize_lost(&to, &(struct lost_record){ to.tracker->ids.items[0],
							    lost - capture->lost });
		capture->lost = lost;
	}
	return text_error(records);
}

uint64_t capture_lost(const struct capture *capture)
{
	return capture->lost;
}

clockid_t capture_clock(const struct capture *capture)
{
	return capture->plan.clock;
}

bool capture_next_record(const struct capture *capture, const struct text *records, size_t *offset,
			 struct record *record)
{
	while (*offset < records->size) {
		size_t start = *offset;

		*offset += header_at(records, start).size;
		if (record_identify(&capture->info, (const uint8_t *)records->data + start,
				    record)) {
			record->offset = start;
			record->is_stable = false;
			return true;
		}
	}
	return false;
}
