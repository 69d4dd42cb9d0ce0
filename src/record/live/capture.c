#include "record/live/capture.h"

#include <assert.h>
#include <errno.h>
#include <unistd.h>

#include "capture/counters.h"
#include "capture/event_clock.h"
#include "capture/silence.h"
#include "record/live/cgroup_watch.h"
#include "record/live/kernel_watch.h"
#include "record/live/off_cpu_watch.h"
#include "record/live/snapshot.h"
#include "record/provenance.h"
#include "session/field_filter.h"

struct capture {
	struct capture_options options;
	struct capture_plan plan;
	struct recording_info info;
	struct counter_set counters;
	struct kernel_watch kernel;
	struct off_cpu_watch off_cpu;
	struct cgroup_watch cgroups;
	struct module_keeper *module_keeper;
	struct poll_list polled; /* the CPUs' counters, the kernel watch, the caller's fd */
	uint64_t lost;
	int32_t own_pid;
	bool is_paused;
	enum enabled_time enabled;

	struct text synthesized; /* records that the handler has yet to get */
	union record_buffer spare;
};

static struct error *describe_machine(struct recording_info *info)
{
	info->path = "the running machine";
	info->is_live = true;
	info->cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
	return recording_describe_provenance(info);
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

/* The code watcher's records are written as the tracking event's, so it needs their flags. */
static void describe_code_watcher(struct capture *capture)
{
	struct perf_event_attr *tracking_event =
		&capture->info.events.items[capture->plan.tracking_event]->attr;

	tracking_event->ksymbol = capture->plan.code_watcher.ksymbol;
	tracking_event->text_poke = capture->plan.code_watcher.text_poke;
}

/* The kernel does not say what is wrong with a filter, but the readers' parser can. */
static struct error *explain_filter(const struct event_request *request, struct bytes tracing_data)
{
	AUTO(recording_info_free)
	struct recording_info alone = { request->name, .tracing_data = tracing_data };
	AUTO(field_filter_destroyp) struct field_filter *filter = NULL;
	struct event *event;

	TRY(recording_add_event(&alone, &request->attr, request->name, &event));
	return field_filter_create(request->filter, &alone, &filter);
}

static struct error *open_counters(struct capture *capture)
{
	TRY(describe_machine(&capture->info));
	TRY(describe_tracepoints(&capture->plan.events, &capture->info));

	struct error *error = counter_set_open(&capture->plan, &capture->options, &capture->info,
					       &capture->counters);

	vec_for_each(request, &capture->plan.events.requests)
		if (error && error->errnum == EINVAL && request->filter)
			error = error_first(explain_filter(request, capture->info.tracing_data),
					    error);
	return error;
}

static void close_counters(struct capture *capture)
{
	counter_set_close(&capture->counters);
	recording_info_free(&capture->info);
	capture->info = (struct recording_info){ 0 };
}

struct error *capture_open(const struct capture_options *options, struct capture **result)
{
	AUTO(capture_closep) struct capture *capture = TRY_ALLOC(calloc(1, sizeof(*capture)));

	capture->options = *options;
	capture->own_pid = getpid();
	TRY(capture_plan_make(options, &capture->plan));
	TRY(open_counters(capture));
	/* Only an open event can tell how much memory may be locked. */
	if (capture_plan_fit_stacks(&capture->plan, options, capture->counters.ring_size)) {
		close_counters(capture);
		TRY(open_counters(capture));
	}
	describe_code_watcher(capture);
	*result = TAKE(capture);
	return NULL;
}

void capture_close(struct capture *capture)
{
	kernel_watch_close(&capture->kernel);
	off_cpu_watch_free(&capture->off_cpu);
	cgroup_watch_free(&capture->cgroups);
	close_counters(capture);
	capture_plan_free(&capture->plan);
	vec_free(&capture->polled);
	text_free(&capture->synthesized);
	free(capture);
}

struct recording_info *capture_info(struct capture *capture)
{
	return &capture->info;
}

static struct error *hand_out(struct capture *capture, const struct record *record,
			      struct record_handler *handler)
{
	struct lost_record lost;

	if (record->type == RECORD_SAMPLE)
		code_watch_see_sample(&capture->kernel.code, record);
	if (unlikely(record->type == RECORD_LOST) && record_decode_lost(record, &lost))
		capture->lost += lost.count;
	return handler->take(handler, record);
}

static struct synthesizer synthesizer(struct capture *capture)
{
	return (struct synthesizer){ &capture->synthesized, capture->counters.tracking_event };
}

static struct error *hand_out_synthesized(struct capture *capture, struct record_handler *handler)
{
	struct text *records = &capture->synthesized;
	struct record record;

	TRY(text_error(records));
	for (size_t offset = 0; offset < records->size; offset += record.size)
		if (record_identify(&capture->info, (const uint8_t *)records->data + offset,
				    &record))
			TRY(hand_out(capture, &record, handler));
	records->size = 0;
	return NULL;
}

struct error *capture_store_bpf_lines(const struct capture *capture, struct recording_info *header)
{
	return bpf_lines_store(&capture->kernel.code.programs.lines, header);
}

void capture_keep_modules(struct capture *capture, struct module_keeper *keeper)
{
	capture->module_keeper = keeper;
}

static void mark_pause(struct capture *capture, bool begins, uint64_t time)
{
	struct synthesizer to = synthesizer(capture);

	to.time = time;
	synthesize_pause(&to, begins);
	capture->is_paused = begins;
}

struct error *capture_start(struct capture *capture, struct record_handler *handler)
{
	struct synthesizer to = synthesizer(capture);
	struct counter_choice tracking = { capture->counters.tracking_event, .spares_exec = true };

	if (capture->plan.samples_kernel)
		TRY(kernel_watch_start(&capture->kernel, &capture->plan, capture->module_keeper,
				       capture->options.notifier, &to));
	TRY(snapshot_guests(&to, &capture->options));
	TRY(counter_set_switch(&capture->counters, tracking, true));
	TRY(snapshot_threads(&to, &capture->plan.target, capture->plan.clock,
			     capture->options.notifier));
	if (capture->options.all_cgroups)
		TRY(cgroup_watch_list(&capture->cgroups, to));
	if (capture->options.starts_disabled)
		mark_pause(capture, true, 0);
	TRY(hand_out_synthesized(capture, handler));
	if (capture->plan.off_cpu)
		TRY(off_cpu_watch_start(&capture->off_cpu, &capture->plan, &capture->info, to.out));
	capture->enabled = capture->is_paused ? ENABLED_NEVER : ENABLED_ALWAYS;
	if (!capture->is_paused)
		TRY(counter_set_switch(&capture->counters,
				       (struct counter_choice){ .spares_exec = true }, true));
	/* A command has no state before its exec. */
	return capture->plan.target.kind == TARGET_COMMAND ? hand_out_synthesized(capture, handler)
							   : capture_restate(capture, handler);
}

struct error *capture_restate(struct capture *capture, struct record_handler *handler)
{
	if (capture->plan.off_cpu && !capture->is_paused)
		TRY(off_cpu_watch_find_threads(&capture->off_cpu, &capture->synthesized));
	return hand_out_synthesized(capture, handler);
}

static struct error *switch_named(struct capture *capture, const char *name, bool enables)
{
	bool is_known = false;

	if (capture->plan.off_cpu)
		return error_new(ERROR_USAGE, "with --off-cpu, the events go on and off together");
	for (size_t i = 0; i < capture->plan.chosen_count; i++) {
		const struct event *event = capture->info.events.items[i];

		if (!event_name_means(name, event->name))
			continue;
		is_known = true;
		TRY(counter_set_switch(&capture->counters, (struct counter_choice){ event },
				       enables));
	}
	return is_known ? NULL : error_new(ERROR_USAGE, "no event is called '%s'", name);
}

/* The marks lie outside the time in which the events run, so that no record falls into a pause. */
struct error *capture_enable(struct capture *capture, const char *name, bool enables,
			     struct record_handler *handler)
{
	struct counter_choice all = { .spares_tracking = true };
	uint64_t before = event_clock_now(capture->plan.clock);
	bool was_paused = capture->is_paused;

	assert(capture->options.is_switchable);
	TRY(name ? switch_named(capture, name, enables)
		 : counter_set_switch(&capture->counters, all, enables));

	uint64_t time = enables ? before : event_clock_now(capture->plan.clock);

	if (enables == (capture->enabled == ENABLED_NEVER))
		capture->enabled = ENABLED_IN_PART;
	/* A span may need two events, so switching one of them is a pause of no length. */
	if (!was_paused && (name || !enables))
		mark_pause(capture, true, time);
	if (capture->is_paused && (enables || (name && !was_paused)))
		mark_pause(capture, false, time + 1);
	return was_paused ? capture_restate(capture, handler)
			  : hand_out_synthesized(capture, handler);
}

static struct error *choose_descriptors(struct capture *capture, int fd)
{
	capture->polled.list.count = 0;
	vec_for_each(cpu, &capture->counters.cpus) {
		const struct counter_fd *counter = cpu_counter_to_poll(cpu);

		TRY(vec_push(&capture->polled.list,
			     (struct pollfd){ counter ? counter->fd : -1, POLLIN }));
	}
	TRY(kernel_watch_add_descriptors(&capture->kernel, &capture->polled));
	return vec_push(&capture->polled.list, (struct pollfd){ fd, POLLIN });
}

struct error *capture_wait(struct capture *capture, int fd, int timeout_ms,
			   struct capture_wakeup *wakeup)
{
	TRY(choose_descriptors(capture, fd));
	if (poll(capture->polled.list.items, capture->polled.list.count, timeout_ms) < 0 &&
	    errno != EINTR)
		return error_system(errno, "cannot wait for samples");

	*wakeup = (struct capture_wakeup){ .fd_is_ready = vec_last(&capture->polled.list)->revents,
					   .target_ended = true };
	for (size_t i = 0; i < capture->counters.cpus.count; i++) {
		struct cpu_counters *cpu = &capture->counters.cpus.items[i];

		if (capture->polled.list.items[i].revents & (POLLHUP | POLLERR))
			cpu_counters_skip_ended(cpu);
		if (cpu_counter_to_poll(cpu))
			wakeup->target_ended = false;
	}
	return NULL;
}

/*
 * Clears a build-id flag that was meant for another recorder's event: see set_tracking() in
 * capture/plan.c.
 */
static const struct perf_event_header *without_stray_flag(struct capture *capture,
							  const struct perf_event_header *header)
{
	if (likely(header->type != RECORD_MMAP2) || capture->counters.tracking_event->attr.build_id)
		return header;
	memmove(capture->spare.bytes, header, header->size);
	capture->spare.header.misc &= (uint16_t)~PERF_RECORD_MISC_MMAP_BUILD_ID;
	return &capture->spare.header;
}

/* The kernel's filter knows only our main thread, and in a pid namespace not even that. */
static bool is_own_hit(const struct capture *capture, const struct record *record)
{
	return record->type == RECORD_SAMPLE &&
	       unlikely(capture->plan.events.requests.items[record->event->index].excludes_self) &&
	       record_sample_id(record).pid == capture->own_pid;
}

static void report_loss(struct capture *capture, int32_t cpu, uint64_t time, uint64_t count)
{
	if (count)
		synthesize_lost(&(struct synthesizer){ &capture->synthesized,
						       capture->counters.tracking_event, time,
						       (uint32_t)cpu },
				count);
}

/* A loss is reported as soon as it is over, since no span may be measured across it. */
static struct error *read_ring(struct capture *capture, struct cpu_counters *cpu, int32_t number,
			       struct record_handler *handler)
{
	for (const struct perf_event_header *header;
	     (header = ring_next(&cpu->ring, &capture->spare));) {
		struct lost_record lost;
		struct record record;
		bool is_held;

		if (!record_identify(&capture->info,
				     (const uint8_t *)without_stray_flag(capture, header),
				     &record) ||
		    is_own_hit(capture, &record))
			continue;
		if (unlikely(record.type == RECORD_LOST) && record_decode_lost(&record, &lost)) {
			uint64_t news = cpu_counters_see_lost(cpu, lost.count);

			if (news < lost.count) {
				report_loss(capture, number, record.time, news);
				continue;
			}
		}
		if (unlikely(capture->options.all_cgroups))
			TRY(cgroup_watch_see(&capture->cgroups, &record));
		TRY(off_cpu_watch_see(&capture->off_cpu, &record, &is_held));
		if (!is_held)
			TRY(hand_out(capture, &record, handler));
	}

	uint64_t lost = cpu_counters_take_lost(cpu);

	report_loss(capture, number, lost ? event_clock_now(capture->plan.clock) : 0, lost);
	return NULL;
}

static struct error *read_rings(struct capture *capture, uint64_t time, bool is_last,
				struct record_handler *handler)
{
	struct synthesizer to = synthesizer(capture);
	struct cpu_counters *cpus = capture->counters.cpus.items;

	/*
	 * Kernel events are read before the samples, since their code may soon be gone, and again
	 * afterwards, since the samples may need them.
	 */
	TRY(kernel_watch_read_events(&capture->kernel, &to));
	/* All passes begin together, so that a record's causes are in this pass or an earlier one.
	 */
	vec_for_each(cpu, &capture->counters.cpus)
		ring_begin_pass(&cpu->ring);
	for (size_t i = 0; i < capture->counters.cpus.count; i++)
		TRY(read_ring(capture, &cpus[i], capture->plan.target.online_cpus.list.items[i],
			      handler));
	TRY(off_cpu_watch_end_pass(&capture->off_cpu, time, is_last, to.out));
	TRY(cgroup_watch_update(&capture->cgroups, to));
	TRY(kernel_watch_update(&capture->kernel, &to));
	return hand_out_synthesized(capture, handler);
}

struct error *capture_read(struct capture *capture, struct record_handler *handler)
{
	return read_rings(capture, event_clock_now(capture->plan.clock), false, handler);
}

struct error *capture_stop(struct capture *capture, struct record_handler *handler)
{
	uint64_t total = 0, time = event_clock_now(capture->plan.clock);

	TRY(counter_set_switch(&capture->counters, (struct counter_choice){ 0 }, false));
	TRY(read_rings(capture, time, true, handler));
	kernel_watch_sum_up(&capture->kernel);

	/* As perf does, it ends with the total of each event. */
	vec_for_each(event, &capture->info.events) {
		struct synthesizer to = { &capture->synthesized, *event,
					  event_clock_now(capture->plan.clock) };
		uint64_t lost = counter_set_read(&capture->counters, *event).lost;

		if (lost && !capture->options.omits_totals)
			synthesize_lost_samples(&to, lost);
		total += lost;
	}
	capture->lost = MAX(capture->lost, total);
	return hand_out_synthesized(capture, handler);
}

uint64_t capture_lost(const struct capture *capture)
{
	return capture->lost;
}

bool capture_copies_whole_stacks(const struct capture *capture)
{
	return capture->plan.copies_whole_stacks;
}

struct event_clock capture_clock(const struct capture *capture)
{
	return capture->plan.clock;
}

size_t capture_ring_total(const struct capture *capture, uint32_t pages)
{
	return (pages * (size_t)getpagesize() ?: capture->counters.ring_size) *
	       capture->plan.target.cpus.list.count;
}

const struct event *capture_tracking_event(const struct capture *capture)
{
	return capture->counters.tracking_event;
}

void capture_explain_silence(const struct capture *capture)
{
	silence_explain(&capture->plan, &capture->counters, &capture->info, capture->enabled,
			capture->options.notifier);
}
