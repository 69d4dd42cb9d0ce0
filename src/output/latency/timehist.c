#include "output/latency/timehist.h"

#include <inttypes.h>

#include "base/limits.h"
#include "output/latency/lengths.h"
#include "session/blame.h"

enum {
	TASK_NAME_WIDTH = 30,
	TIMES_WIDTH = 33, /* of the three columns of times */
};

struct task_runs {
	const struct thread_name *thread;
	struct distribution *lengths;
	uint64_t total, migrations;
	uint32_t cpu; /* of the latest */
};

struct timehist {
	struct consumer consumer;
	const struct timehist_style *style;
	struct sched_events events;
	uint32_t cpu_count;
	struct filter *chosen; /* NULL if the session chooses the threads */
	struct table by_tid;   /* of the thread_name of chosen threads */

	/* For the summary. */
	struct table by_lifetime;
	VEC(struct task_runs *) tasks;
	VEC(uint64_t) idle; /* by CPU */
	uint64_t first_time, last_time, switches;
	struct arena arena;
};

static void timehist_free(struct timehist *timehist)
{
	sched_events_free(&timehist->events);
	filter_destroy(timehist->chosen);
	table_free(&timehist->by_tid);
	table_free(&timehist->by_lifetime);
	vec_free(&timehist->tasks);
	vec_free(&timehist->idle);
	arena_free(&timehist->arena);
}

static bool shows_news(const struct timehist_style *style)
{
	return style->wakeups || style->migrations;
}

void timehist_plan(const struct timehist_style *style, struct session_options *options)
{
	options->resolve.stacks = style->stacks && style->shows_runs;
	options->resolve.ignores_code =
		!options->resolve.stacks && !options->filter.objects && !options->filter.symbols;
	options->selection = (struct event_selection){
		.spans = SPAN_BIT(SPAN_RUN),
		.beside = "sched:sched_waking sched:sched_wakeup sched:sched_wakeup_new "
			  "sched:sched_migrate_task",
	};
	if (shows_news(style))
		return;
	options->selection.beside = NULL;
	options->filter.pids = style->pids;
	options->filter.tids = style->tids;
}

static void put_task(struct text *out, const struct thread_name *thread, const char *comm)
{
	text_puts(out, thread->tid || streq(comm, OUTSIDERS_COMM) ? comm : "<idle>");
	if (!thread->tid)
		return;
	text_put_char(out, '[');
	text_put_signed(out, thread->tid, 0);
	if (thread->pid != thread->tid) {
		text_put_char(out, '/');
		text_put_signed(out, thread->pid, 0);
	}
	text_put_char(out, ']');
}

static void put_ms(struct text *out, uint64_t nanoseconds, int width)
{
	text_put_unsigned(out, nanoseconds / NS_PER_MS, width - (int)strlen(".000"));
	text_put_char(out, '.');
	text_put_unsigned_digits(out, nanoseconds % NS_PER_MS / NS_PER_US, 3);
}

/* Appends a field of the sample's payload, if it has that. */
static void put_field(struct text *out, const struct timehist *timehist,
		      const struct resolved_sample *sample, const char *name)
{
	const struct tracepoint_field *field =
		tracepoint_field_of(&timehist->events.formats, sample->record->event, name);
	struct slice string;
	uint64_t number;

	if (field && field->kind == TRACEPOINT_STRING &&
	    tracepoint_read_string(field, sample->sample->raw, &string))
		text_put_safe_bytes(out, string.data, string.size);
	else if (field && tracepoint_read_integer(field, sample->sample->raw, &number))
		text_put_signed(out, (int64_t)number, 0);
}

static void put_other_task(struct text *out, const struct timehist *timehist,
			   const struct resolved_sample *sample, const char *comm, const char *pid)
{
	put_field(out, timehist, sample, comm);
	text_put_char(out, '[');
	put_field(out, timehist, sample, pid);
	text_put_char(out, ']');
}

/* `mark` is for the picture of the CPUs. */
static void put_line_start(struct text *out, const struct timehist *timehist,
			   const struct resolved_sample *sample, uint64_t time, char mark)
{
	uint32_t cpu = sample->sample->cpu;

	text_put_unsigned(out, time / NS_PER_SECOND, 8);
	text_put_char(out, '.');
	text_put_unsigned_digits(out, time % NS_PER_SECOND / NS_PER_US, 6);
	text_puts(out, cpu == NO_CPU ? " [-001" : " [");
	if (cpu != NO_CPU)
		text_put_unsigned_digits(out, cpu, 4);
	text_puts(out, "]  ");
	if (timehist->style->cpu_visual) {
		for (uint32_t each = 0; each <= timehist->cpu_count; each++)
			text_put_char(out, (char)(each == cpu ? mark : ' '));
		text_puts(out, "  ");
	}

	size_t start = out->size;

	put_task(out, sample->thread, sample->thread->comm);
	text_pad_to(out, start + TASK_NAME_WIDTH);
	text_put_char(out, ' ');
	if (!timehist->style->priority)
		return;
	start = out->size;
	text_put_char(out, ' ');
	put_field(out, timehist, sample, "prev_prio");
	text_pad_to(out, start + 10);
}

/* As in perf, the frames that every switch has are left out. */
static void put_callers(struct text *out, const struct resolved_sample *sample, unsigned most)
{
	const char *separator = "   ";

	for (size_t i = 0; i < sample->depth && most; i++) {
		if (slice_is_among(slice_of(sample->stack[i].frame->function->name),
				   "perf_trace_sched_switch __schedule schedule preempt_schedule"))
			continue;
		text_puts(out, separator);
		put_blamed_function(out, &sample->stack[i], false);
		separator = " <- ";
		most--;
	}
}

static void put_run(struct text *out, const struct timehist *timehist,
		    const struct resolved_sample *run)
{
	const struct timehist_style *style = timehist->style;
	const uint64_t times[] = { run->span->waited, run->span->delayed, run->period };
	bool is_idle = run->span->state == THREAD_IDLE;
	struct sched_switch change = { .letter = '?' };

	put_line_start(out, timehist, run, run->span->begin + run->period, is_idle ? 'i' : 's');
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		put_ms(out, times[i], 10);
		text_put_char(out, ' ');
	}
	sched_switch_read(&timehist->events, run->sample->raw, &change);
	if (style->state)
		text_printf(out, " %5c ", is_idle ? 'I' : change.letter);
	if (style->next && run->sample->raw.size) {
		size_t start = out->size;

		text_puts(out, " next: ");
		put_other_task(out, timehist, run, "next_comm", "next_pid");
		text_pad_to(out, start + TASK_NAME_WIDTH + 2);
	}
	if (!is_idle)
		put_callers(out, run, style->max_stack);
	text_put_char(out, '\n');
}

static void put_news(struct text *out, const struct timehist *timehist,
		     const struct resolved_sample *sample)
{
	const struct timehist_style *style = timehist->style;
	bool is_wake = sample->event == timehist->events.wake ||
		       sample->event == timehist->events.wake_new;

	if (is_wake ? !style->wakeups
		    : !style->migrations || !ends_with(sample->event->name, "migrate_task"))
		return;
	put_line_start(out, timehist, sample, sample->record->time, is_wake ? ' ' : 'm');
	text_repeat(out, ' ', TIMES_WIDTH + (style->state ? strlen("  state") : 0) + 1);
	text_puts(out, is_wake ? "awakened: " : "migrated: ");
	put_other_task(out, timehist, sample, "comm", "pid");
	if (!is_wake) {
		text_puts(out, " cpu ");
		put_field(out, timehist, sample, "orig_cpu");
		text_puts(out, " => ");
		put_field(out, timehist, sample, "dest_cpu");
	}
	text_put_char(out, '\n');
}

static struct error *count_run(struct timehist *timehist, const struct resolved_sample *run)
{
	struct task_runs *task = table_get(&timehist->by_lifetime, run->thread->life->number);
	uint32_t cpu = run->span->cpu;

	timehist->switches++;
	timehist->first_time = MIN(timehist->first_time, run->span->begin);
	timehist->last_time = MAX(timehist->last_time, run->span->begin + run->period);
	if (cpu < LIMIT_CPUS && cpu >= timehist->idle.count)
		TRY(vec_resize(&timehist->idle, cpu + 1));
	if (run->span->state == THREAD_IDLE) {
		if (cpu < LIMIT_CPUS)
			timehist->idle.items[cpu] += run->period;
		return NULL;
	}
	if (!task) {
		task = TRY_ALLOC(arena_new(&timehist->arena, struct task_runs));
		*task = (struct task_runs){ run->thread, .cpu = cpu };
		TRY(vec_push(&timehist->tasks, task));
		TRY(table_add(&timehist->by_lifetime, run->thread->life->number, task));
	}
	task->total += run->period;
	task->migrations += cpu != task->cpu;
	task->cpu = cpu;
	return distribution_add(&task->lengths, &timehist->arena, DISTRIBUTION_EXTREMES,
				run->period, 0);
}

/* A payload names only a tid, so the threads of chosen processes are noted as they turn up. */
static struct error *note_thread(struct timehist *timehist, const struct thread_name *thread)
{
	const struct thread_name *known = table_get(&timehist->by_tid, (uint32_t)thread->tid);

	if (known)
		table_remove(&timehist->by_tid, (uint32_t)thread->tid, known);
	return filter_accepts_thread(timehist->chosen, thread, 0)
		       ? table_add(&timehist->by_tid, (uint32_t)thread->tid, thread)
		       : NULL;
}

static struct error *take_record(struct consumer *consumer, const struct worker *worker UNUSED,
				 const struct record *record UNUSED,
				 const struct thread_context *context)
{
	return note_thread(container_of(consumer, struct timehist, consumer), context->thread);
}

static bool concerns_chosen(const struct timehist *timehist, const struct resolved_sample *sample)
{
	const struct tracepoint_field *other =
		tracepoint_field_of(&timehist->events.formats, sample->event, "pid");
	uint64_t tid;

	return table_get(&timehist->by_tid, (uint32_t)sample->thread->tid) ||
	       (other && tracepoint_read_integer(other, sample->sample->raw, &tid) &&
		table_get(&timehist->by_tid, tid));
}

static struct error *take_sample(struct consumer *consumer, const struct worker *worker,
				 const struct resolved_sample *sample)
{
	struct timehist *timehist = container_of(consumer, struct timehist, consumer);

	if (timehist->chosen) {
		TRY(note_thread(timehist, sample->thread));
		if (!concerns_chosen(timehist, sample))
			return NULL;
	}
	if (timehist->style->shows_runs)
		(sample->span ? put_run : put_news)(worker->output, timehist, sample);
	return timehist->style->shows_summary && sample->span ? count_run(timehist, sample) : NULL;
}

static void put_titles(struct text *out, const struct timehist *timehist)
{
	static const char *const lines[][5] = {
		{ "           time    cpu  ", "task name                       ", "prio      ",
		  "wait time  sch delay   run time", "  state" },
		{ "                        ", "[tid/pid]                       ", "          ",
		  "   (msec)     (msec)     (msec)", "" },
		{ "--------------- ------  ", "------------------------------  ", "--------  ",
		  "---------  ---------  ---------", "  -----" },
	};
	const struct timehist_style *style = timehist->style;

	for (size_t line = 0; line < ARRAY_SIZE(lines); line++) {
		text_puts(out, lines[line][0]);
		for (uint32_t cpu = 0; style->cpu_visual && cpu <= timehist->cpu_count; cpu++)
			text_put_char(out, (const char[]){ "0123456789abcdef"[cpu % 16], ' ',
							   '-' }[line]);
		text_printf(out, "%s%s%s%s%s\n", style->cpu_visual ? "  " : "", lines[line][1],
			    style->priority ? lines[line][2] : "", lines[line][3],
			    style->state ? lines[line][4] : "");
	}
}

static struct error *put_task_summary(struct text *out, const struct task_runs *task)
{
	const struct distribution *runs = task->lengths;
	AUTO(text_free) struct text name = { 0 };

	put_task(&name, task->thread, task->thread->life->comm);
	text_printf(out, "%*s   %5d  %9" PRIu64, TASK_NAME_WIDTH, text_string(&name),
		    task->thread->life->parent_pid ?: -1, runs->count);
	put_ms(out, task->total, 13);
	put_ms(out, runs->min, 11);
	put_ms(out, task->total / runs->count, 12);
	put_ms(out, runs->max, 12);
	text_printf(out, "   %5.2f   %5" PRIu64 "\n",
		    distribution_relative_error(runs, task->total), task->migrations);
	return text_error(&name);
}

static struct error *print_summary(const struct timehist *timehist, struct text *out,
				   struct sink *sink)
{
	uint64_t length = timehist->last_time - MIN(timehist->first_time, timehist->last_time);
	uint64_t total = 0;

	text_puts(out,
		  "\nRuntime summary\n"
		  "                          comm  parent   sched-in     run-time    min-run     "
		  "avg-run     max-run  stddev  migrations\n"
		  "                                          (count)       (msec)     (msec)      "
		  "(msec)      (msec)       %\n");
	text_repeat(out, '-', 117);
	text_put_char(out, '\n');
	vec_for_each(task, &timehist->tasks) {
		TRY(put_task_summary(out, *task));
		TRY(text_flush_if_full(out, sink));
		total += (*task)->total;
	}
	text_puts(out, "\nIdle stats:\n");
	for (size_t cpu = 0; cpu < timehist->idle.count; cpu++) {
		if (!timehist->idle.items[cpu])
			continue;
		text_printf(out, "    CPU %2zu idle for ", cpu);
		put_ms(out, timehist->idle.items[cpu], 10);
		text_printf(out, "  msec  (%6.2f%%)\n",
			    percent_of(timehist->idle.items[cpu], length));
	}
	text_printf(
		out,
		"\n    Total number of unique tasks: %zu\nTotal number of context switches: %" PRIu64
		"\n           Total run time (msec): %.3f\n    Total scheduling time (msec): %.3f  (x %zu)\n",
		timehist->tasks.count, timehist->switches, in_ms(total), in_ms(length),
		timehist->idle.count);
	return text_flush(out, sink);
}

struct error *timehist_print(struct session *session, const struct timehist_style *style,
			     struct sink *sink)
{
	AUTO(timehist_free)
	struct timehist timehist = {
		.consumer = { take_sample, .sink = sink,
			      .order = style->shows_summary ? IN_SERIES : IN_BATCHES },
		.style = style,
		.cpu_count = session_info(session)->cpu_count,
		.first_time = UINT64_MAX,
	};
	AUTO(text_free) struct text out = { 0 };

	TRY(sched_events_find(session_info(session), &timehist.events));
	if (shows_news(style))
		TRY(filter_create(
			&(struct filter_options){ .pids = style->pids, .tids = style->tids },
			session_info(session), &timehist.chosen));
	if (timehist.chosen)
		timehist.consumer =
			(struct consumer){ take_sample, .record = take_record, sink, IN_SERIES };
	if (style->shows_runs)
		put_titles(&out, &timehist);
	TRY(text_flush(&out, sink));
	TRY(session_run(session, &timehist.consumer));
	return style->shows_summary ? print_summary(&timehist, &out, sink) : NULL;
}
