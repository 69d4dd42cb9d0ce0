#include "output/script/script.h"

#include "base/clock.h"
#include "base/digits.h"
#include "base/pages.h"
#include "output/dump/describe.h"
#include "output/script/code.h"
#include "output/script/hardware.h"
#include "output/script/snippet.h"
#include "output/script/source.h"
#include "output/script/stacks.h"
#include "recording/wall_clock.h"
#include "session/blame.h"
#include "session/trace_text.h"

enum {
	RECENT_THREADS = 64,
	SECONDS_WIDTH = 5,
	PATTERN_PREFETCH_DISTANCE = 3,
};

/* One worker's settings and cached text for one event. No other thread touches it. */
struct event_printer {
	const struct event *event; /* NULL until its first use */
	uint64_t fields;
	bool shows_stack, names_addr;
	struct frame_style style;
	struct stack_printer *stacks;
	struct text_snippet threads[RECENT_THREADS], seconds, period_and_name;
};

struct worker_printers {
	VEC(struct event_printer) by_event;
	struct table stacks; /* stack_printers by frame fields, shared between events */
	struct code_printer code;
};

struct script_printer {
	struct consumer consumer;
	struct session *session;
	const struct script_options *options;
	enum arch arch;
	int event_width;
	struct trace_text *tracepoints;
	VEC(struct worker_printers) workers;

	/* These are used only in series. */
	struct script_clock *clock;
	struct sampled_source *source;
};

static void script_free(struct script_printer *script)
{
	struct stack_printer *stacks;

	vec_for_each(worker, &script->workers) {
		table_for_each(stacks, &worker->stacks)
			free(stacks);
		table_free(&worker->stacks);
		vec_free(&worker->by_event);
		code_printer_free(&worker->code);
	}
	vec_free(&script->workers);
	trace_text_destroy(script->tracepoints);
}

static struct error *prepare_printer(const struct script_printer *script,
				     struct worker_printers *worker, const struct event *event)
{
	uint64_t fields = script_fields_of_event(&script->options->fields, event);
	struct frame_style style = { fields & SCRIPT_FRAME_FIELDS,
				     script->options->full_source_paths };
	struct stack_printer *stacks = table_get(&worker->stacks, style.fields);

	if (!stacks) {
		TRY(table_reserve(&worker->stacks, 1));
		stacks = TRY_ALLOC(calloc_resident(1, sizeof(*stacks)));
		stacks->style = style;
		TRY(table_add(&worker->stacks, style.fields, stacks));
	}
	if (event->index >= worker->by_event.count)
		TRY(vec_resize(&worker->by_event, event->index + 1));
	worker->by_event.items[event->index] = (struct event_printer){
		.event = event,
		.fields = fields,
		.shows_stack = (fields & SCRIPT_FIELD_IP) &&
			       script_shows_stack(&script->options->fields, event),
		.names_addr = script_names_addr(event, fields),
		.style = style,
		.stacks = stacks,
	};
	return NULL;
}

static struct error *printer_for(const struct script_printer *script, const struct worker *worker,
				 const struct event *event, struct event_printer **printer)
{
	struct worker_printers *own = &script->workers.items[worker->number];

	if (unlikely(event->index >= own->by_event.count ||
		     !own->by_event.items[event->index].event))
		TRY(prepare_printer(script, own, event));
	*printer = &own->by_event.items[event->index];
	return NULL;
}

static void put_misc(struct text *text, const struct record *record)
{
	static const char *const modes[] = { "", "K", "U", "H", "G", "g" };
	bool is_switch = record->type == RECORD_SWITCH || record->type == RECORD_SWITCH_CPU_WIDE;
	size_t start = text->size;

	text_puts(text, modes[cpu_mode_of(record->misc)]);
	/* The same bit of `misc` marks a data mmap, a comm from exec, and a switch out. */
	if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
		text_puts(text, record->type == RECORD_MMAP || record->type == RECORD_MMAP2 ? "M"
				: record->type == RECORD_COMM				    ? "E"
				: is_switch						    ? "S"
											    : "");
	if (is_switch && (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
		text_put_char(text, 'p');
	text_repeat(text, ' ', 6 - (text->size - start));
}

/* The seconds are cached with placeholder digits after them, which the fraction overwrites. */
static ALWAYS_INLINE void put_time(struct text *text, struct text_snippet *recent, uint64_t time,
				   bool nanoseconds)
{
	uint64_t seconds = time / NS_PER_SECOND, fraction = time % NS_PER_SECOND;
	size_t start = text->size;

	if (unlikely(!snippet_put(text, recent, seconds, 0))) {
		text_put_unsigned(text, seconds, SECONDS_WIDTH);
		text_puts(text, nanoseconds ? ".123456789: " : ".123456: ");
		snippet_keep(recent, text, start, seconds, 0);
	}
	if (unlikely(text->failed))
		return;

	char *end = text->data + text->size - strlen(": ");

	if (nanoseconds)
		spell_decimal(end - 9, fraction, 9);
	else
		spell_decimal(end - 6, fraction / NS_PER_US, 6);
}

static NEVER_INLINE void put_wall_time(struct text *text, const struct script_printer *script,
				       uint64_t time)
{
	time = time ? recording_time_of_day(session_info(script->session), time) : 0;
	if (time)
		put_time_of_day(text, time,
				script->options->nanoseconds ? DATE_NANOSECONDS
							     : DATE_MICROSECONDS);
	else
		text_puts(text, "N/A");
	text_put_char(text, ' ');
}

static NEVER_INLINE void put_relative_time(struct text *text, const struct script_printer *script,
					   uint64_t time)
{
	int64_t since = script_clock_read(script->clock, time);
	uint64_t length = since < 0 ? -(uint64_t)since : (uint64_t)since;
	size_t width = count_decimal_digits(length / NS_PER_SECOND) + (since < 0);

	text_repeat(text, ' ', SECONDS_WIDTH - MIN(width, (size_t)SECONDS_WIDTH));
	text_puts(text, since < 0 ? "-" : "");
	text_put_seconds(text, length, script->options->nanoseconds);
	text_puts(text, ": ");
}

static NEVER_INLINE void put_thread(struct text *text, const struct event_printer *printer,
				    const struct thread_name *thread, uint32_t cpu)
{
	uint64_t fields = printer->fields;

	if (fields & SCRIPT_FIELD_COMM) {
		text_put_padded(text, thread->comm, printer->shows_stack ? 0 : 16);
		text_put_char(text, ' ');
	}
	if (fields & SCRIPT_FIELD_PID) {
		text_put_signed(text, thread->pid, 7);
		text_put_char(text, fields & SCRIPT_FIELD_TID ? '/' : ' ');
	}
	if (fields & SCRIPT_FIELD_TID) {
		text_put_signed(text, thread->tid, fields & SCRIPT_FIELD_PID ? -7 : 7);
		text_put_char(text, ' ');
	}
	if (fields & SCRIPT_FIELD_CPU) {
		text_put_char(text, '[');
		if (cpu == NO_CPU)
			text_puts(text, "-01");
		else
			text_put_unsigned_digits(text, cpu, 3);
		text_puts(text, "] ");
	}
}

static ALWAYS_INLINE void put_mode_and_time(struct text *text, const struct script_printer *script,
					    struct event_printer *printer,
					    const struct record *record)
{
	if (printer->fields & SCRIPT_FIELD_MISC)
		put_misc(text, record);
	if (unlikely(printer->fields & SCRIPT_FIELD_TOD))
		put_wall_time(text, script, record->time);
	if (!(printer->fields & SCRIPT_FIELD_TIME))
		return;
	if (unlikely(script->options->time_origin != SINCE_BOOT))
		put_relative_time(text, script, record->time);
	else
		put_time(text, &printer->seconds, record->time, script->options->nanoseconds);
}

/* Appends the start of a sample's line: its thread, CPU, mode and time. */
static ALWAYS_INLINE void put_sample_id(struct text *text, const struct script_printer *script,
					struct event_printer *printer, const struct record *record,
					const struct thread_name *thread, uint32_t cpu)
{
	struct text_snippet *recent =
		&printer->threads[(cpu == NO_CPU ? (uint32_t)thread->tid : cpu) % RECENT_THREADS];
	size_t start = text->size;

	if (!snippet_put(text, recent, (uintptr_t)thread, cpu)) {
		put_thread(text, printer, thread, cpu);
		snippet_keep(recent, text, start, (uintptr_t)thread, cpu);
	}
	put_mode_and_time(text, script, printer, record);
}

static void put_event(struct text *text, const struct script_printer *script,
		      struct event_printer *printer, uint64_t period)
{
	size_t start = text->size;

	if (snippet_put(text, &printer->period_and_name, period, 0))
		return;
	if (printer->fields & SCRIPT_FIELD_PERIOD) {
		text_put_unsigned(text, period, 10);
		text_put_char(text, ' ');
	}
	if (printer->fields & SCRIPT_FIELD_EVENT) {
		text_put_padded(text, printer->event->name, script->event_width);
		text_puts(text, ": ");
	}
	snippet_keep(&printer->period_and_name, text, start, period, 0);
}

static void put_memory_access(struct text *text, const struct event_printer *printer,
			      const struct resolved_sample *resolved)
{
	const struct sample *sample = resolved->sample;
	struct frame_style style = { printer->style.fields & ~(uint64_t)SCRIPT_FIELD_SRCLINE };

	if (printer->names_addr && resolved->data)
		script_put_frame(text, resolved->data, style);
	else if (printer->fields & SCRIPT_FIELD_ADDR)
		text_put_hex(text, sample->addr.value, 16);
	if (printer->fields & SCRIPT_FIELD_DATA_SRC)
		script_put_data_source(text, sample->data_source);
	if (printer->fields & SCRIPT_FIELD_WEIGHT)
		text_put_unsigned(text, sample->weight, 16);
	if (printer->fields & SCRIPT_FIELD_INS_LAT)
		text_put_unsigned(text, sample->instruction_latency, 16);
}

static void put_cpu_state(struct text *text, const struct script_printer *script,
			  const struct event_printer *printer,
			  const struct resolved_sample *resolved)
{
	uint64_t forms = printer->fields & SCRIPT_BRANCH_FIELDS;

	if (printer->fields & SCRIPT_FIELD_IREGS)
		script_put_registers(text, &resolved->sample->interrupt_registers, script->arch);
	if (printer->fields & SCRIPT_FIELD_UREGS)
		script_put_registers(text, &resolved->sample->user_registers, script->arch);
	if (forms)
		script_put_branches(text, resolved, forms & -forms, printer->style);
}

static void put_pages(struct text *text, uint64_t fields, const struct sample *sample)
{
	if (fields & SCRIPT_FIELD_PHYS_ADDR)
		text_put_hex(text, sample->physical_address, 16);
	if (fields & SCRIPT_FIELD_DATA_PAGE_SIZE)
		script_put_page_size(text, sample->data_page_size);
	if (fields & SCRIPT_FIELD_CODE_PAGE_SIZE)
		script_put_page_size(text, sample->code_page_size);
}

static void put_wait(struct text *text, const struct span *span)
{
	text_puts(text, thread_state_name(span->state));
	if (span->end_context) {
		text_puts(text, ", woken by ");
		put_waker(text, waker_of(span), true);
	}
}

/* These rarer fields come between the event and the ip, or after the ip or the stack. */
enum {
	SCRIPT_FIELDS_BEFORE_IP = SCRIPT_FIELD_TRACE | SCRIPT_FIELD_ADDR | SCRIPT_FIELD_DATA_SRC |
				  SCRIPT_FIELD_WEIGHT | SCRIPT_FIELD_INS_LAT | SCRIPT_FIELD_WAIT |
				  SCRIPT_FIELD_CGROUP,
	SCRIPT_FIELDS_AFTER_IP = SCRIPT_FIELD_IREGS | SCRIPT_FIELD_UREGS | SCRIPT_BRANCH_FIELDS |
				 SCRIPT_CODE_FIELDS | SCRIPT_FIELD_PHYS_ADDR |
				 SCRIPT_FIELD_DATA_PAGE_SIZE | SCRIPT_FIELD_CODE_PAGE_SIZE,
};

static NEVER_INLINE struct error *put_before_ip(const struct script_printer *script,
						const struct worker *worker,
						const struct event_printer *printer,
						const struct resolved_sample *resolved)
{
	if (printer->fields & SCRIPT_FIELD_TRACE)
		TRY(trace_text_put(script->tracepoints, worker, resolved, worker->output));
	if (printer->fields & SCRIPT_FIELD_WAIT && resolved->span && resolved->span->state)
		put_wait(worker->output, resolved->span);
	put_memory_access(worker->output, printer, resolved);
	if (printer->fields & SCRIPT_FIELD_CGROUP) {
		text_put_char(worker->output, ' ');
		text_puts(worker->output,
			  session_cgroup_of(script->session, resolved) ?: "unknown");
	}
	return NULL;
}

static NEVER_INLINE struct error *put_after_ip(const struct script_printer *script,
					       const struct worker *worker,
					       const struct event_printer *printer,
					       const struct resolved_sample *resolved)
{
	struct code_printer *code = &script->workers.items[worker->number].code;

	put_cpu_state(worker->output, script, printer, resolved);
	if (printer->fields & SCRIPT_CODE_FIELDS)
		TRY(script_put_code(worker->output, code, resolved, printer->fields));
	put_pages(worker->output, printer->fields, resolved->sample);
	return NULL;
}

static ALWAYS_INLINE struct error *print_sample(const struct script_printer *script,
						const struct worker *worker,
						struct event_printer *printer,
						const struct resolved_sample *resolved)
{
	struct text *text = worker->output;
	uint64_t fields = printer->fields;

	if (!fields)
		return NULL;
	put_sample_id(text, script, printer, resolved->record, resolved->thread,
		      resolved->sample->cpu);
	put_event(text, script, printer, resolved->period);
	if (unlikely(fields & SCRIPT_FIELDS_BEFORE_IP))
		TRY(put_before_ip(script, worker, printer, resolved));
	if (printer->shows_stack) {
		script_put_stack(text, printer->stacks, resolved);
	} else if (fields & SCRIPT_FIELD_IP) {
		text_put_char(text, ' ');
		script_put_frame(text, resolved->ip, printer->style);
	}
	if (unlikely(fields & SCRIPT_FIELDS_AFTER_IP))
		TRY(put_after_ip(script, worker, printer, resolved));
	text_put_char(text, '\n');
	if (unlikely(fields & SCRIPT_FIELD_SRCCODE))
		return script_put_source(text, script->source, resolved);
	return NULL;
}

static struct error *print_samples(struct consumer *consumer, const struct worker *worker,
				   const struct resolved_sample *samples, size_t count)
{
	const struct script_printer *script =
		container_of(consumer, struct script_printer, consumer);
	struct event_printer *printer = NULL;

	for (size_t i = 0; i < count; i++) {
		if (unlikely(!printer || printer->event != samples[i].event))
			TRY(printer_for(script, worker, samples[i].event, &printer));
		if (printer->shows_stack && i + PATTERN_PREFETCH_DISTANCE < count)
			line_pattern_prefetch(printer->stacks,
					      samples[i + PATTERN_PREFETCH_DISTANCE].leaf);
		TRY(print_sample(script, worker, printer, &samples[i]));
	}
	return NULL;
}

static struct error *print_record(struct consumer *consumer, const struct worker *worker,
				  const struct record *record, const struct thread_context *context)
{
	const struct script_printer *script =
		container_of(consumer, struct script_printer, consumer);
	const struct event *event = script_event_of(record, session_info(script->session));
	struct event_printer *printer;

	if (!script_shows_record(script->options, record))
		return NULL;
	if (event) {
		struct sample_id ids = record_sample_id(record);
		/* As in perf, the recorded pid and tid are printed even if they are 0. */
		struct thread_name thread = { ids.pid, ids.tid, context->thread->comm };

		TRY(printer_for(script, worker, event, &printer));
		put_thread(worker->output, printer, &thread, ids.cpu);
		put_mode_and_time(worker->output, script, printer, record);
	}
	record_describe(worker->output, record);
	text_put_char(worker->output, '\n');
	return NULL;
}

struct error *script_print(struct session *session, const struct script_options *options,
			   struct sink *sink)
{
	const struct recording_info *info = session_info(session);
	AUTO(sampled_source_free) struct sampled_source source = { session, { info } };
	AUTO(script_free)
	struct script_printer script = {
		.consumer.samples = print_samples,
		.consumer.record = options->shown_records ? print_record : NULL,
		.consumer.sink = sink,
		.consumer.order = script_order(options),
		.session = session,
		.options = options,
		.arch = info->arch,
		.clock = &(struct script_clock){ options->time_origin },
		.source = &source,
	};

	vec_for_each(event, &info->events)
		script.event_width = MAX(script.event_width, (int)strlen((*event)->name));
	TRY(trace_text_create(session, &script.tracepoints));
	TRY(vec_resize(&script.workers, session_jobs(session)));
	vec_for_each(worker, &script.workers)
		worker->code.session = session;
	return session_run(session, &script.consumer);
}
