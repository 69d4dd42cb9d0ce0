#include "record/live/off_cpu_watch.h"

#include "base/clock.h"
#include "capture/settings.h"
#include "record/live/snapshot.h"

#define MARK_INTERVAL (50ULL * NS_PER_MS)
/* An exiting thread still wakes its parent. After this long, its tid may be another's. */
#define AFTERLIFE ((uint64_t)NS_PER_SECOND)
/* In a pid namespace, this bit of a key tells kernel tids from ours. */
#define KERNEL_TID_BIT (1ULL << 32)

struct watched_thread {
	uint64_t key;
	bool is_target;
	uint64_t gone; /* when it exited, or when an outsider was last seen; 0 while it lives */
	char comm[16]; /* of an outsider, as it was last passed on */
};

static uint64_t kernel_key(const struct off_cpu_watch *watch, uint64_t tid)
{
	return (uint32_t)tid | (watch->is_in_namespace ? KERNEL_TID_BIT : 0);
}

static struct error *find_thread(struct off_cpu_watch *watch, uint64_t key,
				 struct watched_thread **thread)
{
	if (likely(*thread = table_get(&watch->threads, key)))
		return NULL;
	TRY(table_reserve(&watch->threads, 1));
	*thread = TRY_ALLOC(calloc(1, sizeof(**thread)));
	(*thread)->key = key;
	return table_add(&watch->threads, key, *thread);
}

static struct error *note_target(struct off_cpu_watch *watch, uint64_t key, uint64_t gone)
{
	struct watched_thread *thread;

	TRY(find_thread(watch, key, &thread));
	*thread = (struct watched_thread){ key, true, gone };
	return NULL;
}

static bool is_target(const struct off_cpu_watch *watch, uint64_t key, uint64_t time)
{
	const struct watched_thread *thread = table_get(&watch->threads, key);

	return thread && thread->is_target && (!thread->gone || time < thread->gone + AFTERLIFE);
}

static void put_time_mark(struct off_cpu_watch *watch, uint64_t time, struct text *out)
{
	struct off_cpu_mark mark = { 0 };

	synthesize_sample(out, watch->events.mark, MODE_USER,
			  &(struct sample){ .time = time,
					    .period = 1,
					    .raw = { (uint8_t *)&mark, sizeof(mark) } });
	watch->last_mark = time;
}

struct error *off_cpu_watch_start(struct off_cpu_watch *watch, const struct capture_plan *plan,
				  const struct recording_info *info, struct text *out)
{
	*watch = (struct off_cpu_watch){ plan, info, .is_in_namespace = is_in_pid_namespace() };
	TRY(sched_events_find(info, &watch->events));
	watch->follows_threads = plan->target.kind != TARGET_CPUS;
	watch->sifts_wakes = plan->off_cpu == OFF_CPU_WAKERS && watch->follows_threads;
	if (watch->follows_threads)
		vec_for_each(tid, &plan->target.threads.list)
			TRY(note_target(watch, (uint32_t)*tid, 0));
	put_time_mark(watch, event_clock_now(plan->clock), out);
	return NULL;
}

struct error *off_cpu_watch_find_threads(const struct off_cpu_watch *watch, struct text *out)
{
	AUTO(resolved_target_free) struct resolved_target living = { TARGET_CPUS };
	const struct watched_thread *thread;

	if (watch->follows_threads)
		living.kind = TARGET_THREADS;
	table_for_each(thread, &watch->threads)
		if (thread->is_target && !thread->gone && !(thread->key & KERNEL_TID_BIT))
			TRY(vec_push(&living.threads.list, (int32_t)thread->key));
	return snapshot_states(out, watch->events.mark, &living, watch->plan->clock);
}

void off_cpu_watch_free(struct off_cpu_watch *watch)
{
	struct watched_thread *thread;

	table_for_each(thread, &watch->threads)
		free(thread);
	table_free(&watch->threads);
	text_free(&watch->held);
	sched_events_free(&watch->events);
}

static bool wakes_target(const struct off_cpu_watch *watch, const struct sample *wake)
{
	uint64_t tid;

	return tracepoint_read_integer(watch->events.woken_pid, wake->raw, &tid) &&
	       is_target(watch, kernel_key(watch, tid), wake->time);
}

static struct error *see_task(struct off_cpu_watch *watch, const struct record *record)
{
	struct task_record task;

	if (!record_decode_task(record, &task))
		return NULL;
	/* Without inheritance a child is not recorded, though its birth is. */
	if (record->type == RECORD_FORK && !record->event->attr.inherit)
		return NULL;
	return note_target(watch, (uint32_t)task.tid, record->type == RECORD_EXIT ? task.time : 0);
}

struct error *off_cpu_watch_see(struct off_cpu_watch *watch, const struct record *record,
				bool *is_held)
{
	struct sched_switch change;
	struct sample sample;

	*is_held = false;
	if (!watch->follows_threads)
		return NULL;
	if (record->type == RECORD_FORK || record->type == RECORD_EXIT)
		return see_task(watch, record);
	if (!watch->sifts_wakes || record->type != RECORD_SAMPLE ||
	    (record->event != watch->events.wake && record->event != watch->events.switch_out) ||
	    !sample_decode(record, &sample))
		return NULL;
	if (record->event == watch->events.switch_out) {
		if (!sched_switch_read(&watch->events, sample.raw, &change) ||
		    is_target(watch, kernel_key(watch, change.prev_tid), sample.time))
			return NULL;
		return note_target(watch, kernel_key(watch, change.prev_tid), 0);
	}
	/* A ring that is read later in this pass may yet tell of a new thread. */
	*is_held = !wakes_target(watch, &sample) ||
		   !is_target(watch, (uint32_t)sample.tid, sample.time);
	if (*is_held)
		text_put(&watch->held, record->data, record->size);
	return NULL;
}

static struct error *name_outsider(struct off_cpu_watch *watch, const struct sample *wake,
				   uint64_t now, struct text *out)
{
	struct synthesizer to = { out, watch->events.mark, wake->time, wake->cpu };
	struct watched_thread *thread;
	struct kernel_setting name;

	TRY(find_thread(watch, (uint32_t)wake->tid, &thread));
	if (!thread->is_target && thread->gone == now)
		return NULL;
	thread->is_target = false;
	thread->gone = now;
	if (!kernel_setting_read(&name, NULL, "/proc/%d/task/%d/comm", wake->pid, wake->tid))
		return NULL;
	name.text[sizeof(thread->comm) - 1] = '\0';
	if (!streq(name.text, thread->comm))
		synthesize_comm(&to,
				&(struct comm_record){ wake->pid, wake->tid, .name = name.text });
	memcpy(thread->comm, name.text, sizeof(thread->comm));
	return NULL;
}

static void cut_to_kernel(struct sample *sample)
{
	size_t length = 0;

	while (length < sample->chain_length &&
	       load_u64(sample->chain, length) != PERF_CONTEXT_USER)
		length++;
	sample->chain_length = length;
	sample->user_registers.abi = PERF_SAMPLE_REGS_ABI_NONE;
	sample->user_stack.size = 0;
}

static struct error *settle_wake(struct off_cpu_watch *watch, const struct record *record,
				 uint64_t now, struct text *out)
{
	struct sample wake;

	if (!sample_decode(record, &wake) || !wakes_target(watch, &wake))
		return NULL;
	if (!is_target(watch, (uint32_t)wake.tid, wake.time)) {
		if (wake.tid > 0 && !tracepoint_interrupt(wake.raw))
			TRY(name_outsider(watch, &wake, now, out));
		cut_to_kernel(&wake);
	}
	synthesize_sample(out, record->event, MODE_KERNEL, &wake);
	return NULL;
}

static struct error *sweep(struct off_cpu_watch *watch, uint64_t now)
{
	AUTO(vec_free) VEC(struct watched_thread *) gone = { 0 };
	struct watched_thread *thread;

	table_for_each(thread, &watch->threads)
		if (thread->gone && thread->gone + AFTERLIFE < now)
			TRY(vec_push(&gone, thread));
	vec_for_each(each, &gone) {
		table_remove(&watch->threads, (*each)->key, *each);
		free(*each);
	}
	watch->sweep_count = 2 * watch->threads.count;
	return NULL;
}

struct error *off_cpu_watch_end_pass(struct off_cpu_watch *watch, uint64_t time, bool is_last,
				     struct text *out)
{
	struct record record;

	if (!watch->plan)
		return NULL;
	TRY(text_error(&watch->held));
	for (size_t done = 0; done < watch->held.size; done += record.size)
		if (record_identify(watch->info, (const uint8_t *)watch->held.data + done, &record))
			TRY(settle_wake(watch, &record, time, out));
	watch->held.size = 0;
	if (is_last || time >= watch->last_mark + MARK_INTERVAL)
		put_time_mark(watch, time, out);
	return watch->threads.count > watch->sweep_count ? sweep(watch, time) : NULL;
}
