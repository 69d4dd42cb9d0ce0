#include "output/script/json_lines.h"

#include "base/cursor.h"
#include "base/json.h"
#include "output/dump/describe.h"
#include "output/script/code.h"
#include "output/script/hardware.h"
#include "output/script/source.h"
#include "recording/registers.h"
#include "recording/tracepoint.h"
#include "recording/wall_clock.h"
#include "session/blame.h"
#include "session/trace_text.h"

struct json_worker {
	struct code_printer code;
	struct text scratch;
};

struct json_printer {
	struct consumer consumer;
	struct session *session;
	const struct script_options *options;
	struct trace_text *tracepoints;
	VEC(struct json_worker) workers;

	/* These are used only in series. */
	struct script_clock clock;
	struct sampled_source source;
};

static void printer_free(struct json_printer *printer)
{
	vec_for_each(worker, &printer->workers) {
		code_printer_free(&worker->code);
		text_free(&worker->scratch);
	}
	vec_free(&printer->workers);
	sampled_source_free(&printer->source);
	trace_text_destroy(printer->tracepoints);
}

/* The line that is being written. */
struct json_line {
	struct json json;
	struct json_printer *printer;
	const struct worker *worker;
	uint64_t fields;
	struct text *scratch; /* empty between members */
	size_t start;	      /* in the output */
};

static struct json_line begin_line(struct consumer *consumer, const struct worker *worker,
				   const struct event *event)
{
	struct json_printer *printer = container_of(consumer, struct json_printer, consumer);
	struct json_line line = {
		{ worker->output },
		printer,
		worker,
		event ? script_fields_of_event(&printer->options->fields, event) : 0,
		&printer->workers.items[worker->number].scratch,
		worker->output->size,
	};

	json_begin_object(&line.json, NULL);
	return line;
}

/* A line that lacks something is taken back, so that what was printed before an error is right. */
static struct error *end_line(struct json_line *line, struct error *error)
{
	json_end_object(&line->json);
	text_put_char(line->json.text, '\n');
	error = error ?: text_error(line->scratch);
	if (error)
		line->json.text->size = line->start;
	return error;
}

/* The scratch text is printable already, and null if it is empty. */
static void put_scratch(struct json_line *line, const char *key)
{
	json_string(&line->json, key, line->scratch->size ? text_string(line->scratch) : NULL);
	line->scratch->size = 0;
}

static void put_if_asked(struct json_line *line, uint64_t field, const char *key, uint64_t value)
{
	if (line->fields & field)
		json_unsigned(&line->json, key, value);
}

static void put_number_or_null(struct json *json, const char *key, uint64_t value, bool is_known)
{
	if (is_known)
		json_unsigned(json, key, value);
	else
		json_null(json, key);
}

static void put_sample_id(struct json_line *line, const struct record *record,
			  const struct thread_name *thread, uint32_t cpu, enum cpu_mode mode)
{
	struct json *json = &line->json;

	if (line->fields & SCRIPT_FIELD_COMM)
		json_string(json, "comm", thread->comm);
	if (line->fields & SCRIPT_FIELD_PID)
		json_signed(json, "pid", thread->pid);
	if (line->fields & SCRIPT_FIELD_TID)
		json_signed(json, "tid", thread->tid);
	if (line->fields & SCRIPT_FIELD_CPU)
		put_number_or_null(json, "cpu", cpu, cpu != NO_CPU);
	if (line->fields & SCRIPT_FIELD_MISC)
		json_string(json, "mode", mode_name(mode));
	if (line->fields & SCRIPT_FIELD_TOD) {
		uint64_t time =
			recording_time_of_day(session_info(line->printer->session), record->time);

		if (time && record->time)
			put_time_of_day(line->scratch, time, DATE_ISO);
		put_scratch(line, "tod");
	}
	if (line->fields & SCRIPT_FIELD_TIME)
		json_signed(json, "time", script_clock_read(&line->printer->clock, record->time));
}

static void put_integer(struct json *json, const char *key, const struct tracepoint_field *field,
			uint64_t value)
{
	if (field->is_pointer)
		json_hex(json, key, value);
	else if (field->is_signed)
		json_signed(json, key, (int64_t)value);
	else
		json_unsigned(json, key, value);
}

static void put_field(struct json_line *line, const struct tracepoint_field *field,
		      struct bytes payload)
{
	struct json *json = &line->json;
	struct slice string;
	struct bytes bytes;
	uint64_t value;

	if (field->kind == TRACEPOINT_INTEGER && tracepoint_read_integer(field, payload, &value)) {
		put_integer(json, field->name, field, value);
	} else if (field->kind == TRACEPOINT_STRING &&
		   tracepoint_read_string(field, payload, &string)) {
		text_put_safe_bytes(line->scratch, string.data, string.size);
		json_string(json, field->name, text_string(line->scratch));
		line->scratch->size = 0;
	} else if (field->kind == TRACEPOINT_ARRAY &&
		   tracepoint_read_bytes(field, payload, &bytes)) {
		json_begin_array(json, field->name);
		for (size_t i = 0; tracepoint_read_element(field, payload, i, &value); i++)
			put_integer(json, NULL, field, value);
		json_end_array(json);
	} else {
		json_null(json, field->name);
	}
}

static void put_fields(struct json_line *line, const char *key, const struct event *event,
		       struct bytes payload)
{
	const struct tracepoint_format *format =
		payload.size ? trace_text_format_of(line->printer->tracepoints, event) : NULL;

	if (!format)
		return;
	json_begin_object(&line->json, key);
	for (size_t i = 0; i < format->field_count; i++)
		if (!format->fields[i].is_common)
			put_field(line, &format->fields[i], payload);
	json_end_object(&line->json);
}

static struct error *put_trace(struct json_line *line, const struct resolved_sample *sample)
{
	const struct span *span = sample->span;

	TRY(trace_text_put(line->printer->tracepoints, line->worker, sample, line->scratch));
	put_scratch(line, "trace");
	if (sample->record->data)
		put_fields(line, "fields", sample->record->event, resolved_payload(sample));
	if (span && span->end_context)
		put_fields(line, "end_fields", span->end.event, record_payload(&span->end));
	return NULL;
}

static void put_wait(struct json *json, const struct span *span)
{
	struct waker waker = waker_of(span);

	json_string(json, "state", thread_state_name(span->state));
	json_string(json, "waker", waker.name);
	put_number_or_null(json, "waker_tid", (uint64_t)waker.tid, waker.tid >= 0);
}

/* Adds the members that name a place. Without an inlined frame, a line is the innermost one. */
static void put_place(struct json_line *line, const struct frame *frame, struct place place,
		      const struct frame *of_line)
{
	const struct object *object = frame_object(frame);
	struct json *json = &line->json;

	if (line->fields & SCRIPT_FIELD_SYM)
		json_string(json, "symbol", frame->is_named ? frame->function->name : NULL);
	if (line->fields & SCRIPT_FIELD_SYMOFF)
		put_number_or_null(json, "symoff", offset_in_function(frame, place),
				   frame->is_named && frame_has_symbol(frame));
	if (line->fields & SCRIPT_FIELD_DSO)
		json_string(json, "dso", object ? object->name : NULL);
	if (line->fields & SCRIPT_FIELD_DSOFF)
		put_number_or_null(json, "dsoff", place.offset.value,
				   script_shows_offset_in(object));
	if (line->fields & SCRIPT_FIELD_SRCLINE && of_line) {
		json_string(json, "file", of_line->file);
		put_number_or_null(json, "line", of_line->line, of_line->file);
	}
}

static void put_address(struct json_line *line, const char *key, struct runtime_addr address,
			const struct frame *frame, struct place place)
{
	json_begin_object(&line->json, key);
	json_hex(&line->json, "address", address.value);
	if (frame)
		put_place(line, frame, place, NULL);
	json_end_object(&line->json);
}

static void put_code(struct json_line *line, const struct resolved_sample *sample)
{
	struct json *json = &line->json;

	if (sample->leaf->function->is_absent)
		json_null(json, "ip");
	else
		json_hex(json, "ip", sample->ip->address.value);
	put_place(line, sample->leaf, sample->ip->place, frame_innermost(sample->leaf));
	if (!script_shows_stack(&line->printer->options->fields, sample->event))
		return;
	json_begin_array(json, "stack");
	for (const struct stack_entry *each = sample->stack; each < sample->stack + sample->depth;
	     each++) {
		json_begin_object(json, NULL);
		json_hex(json, "ip", each->address.value);
		put_place(line, each->frame, each->place, each->frame);
		json_bool(json, "inlined", each->frame->function->is_inlined);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_registers(struct json_line *line, const char *key,
			  const struct sample_registers *registers)
{
	enum arch arch = session_info(line->printer->session)->arch;
	size_t index = 0;

	json_begin_object(&line->json, key);
	for (uint64_t left = registers->abi ? registers->mask : 0; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctzll(left);

		script_put_register_name(line->scratch, arch, number);
		/* The halves of an XMM register have one name, and keys must differ. */
		if (arch_is_x86(arch) && X86_XMM_REGISTERS >> number & 1)
			text_puts(line->scratch, number % 2 ? "_high" : "_low");
		json_hex(&line->json, text_string(line->scratch),
			 load_u64(registers->values, index++));
		line->scratch->size = 0;
	}
	json_end_object(&line->json);
}

static void put_branches(struct json_line *line, const struct resolved_sample *sample)
{
	struct json_line of_ends = *line;
	struct json *json = &of_ends.json;

	of_ends.fields &= SCRIPT_FIELD_DSO;
	if (line->fields & SCRIPT_FIELD_BRSTACKSYM)
		of_ends.fields |= SCRIPT_FIELD_SYM | SCRIPT_FIELD_SYMOFF;
	if (line->fields & SCRIPT_FIELD_BRSTACKOFF)
		of_ends.fields |= SCRIPT_FIELD_DSOFF;
	json_begin_array(json, "branches");
	for (size_t i = 0; i < sample->branch_count; i++) {
		struct resolved_branch branch = resolved_branch(sample, i);

		json_begin_object(json, NULL);
		put_address(&of_ends, "from", branch.recorded.from, branch.from,
			    branch.from->place);
		put_address(&of_ends, "to", branch.recorded.to, branch.to, branch.to->place);
		if (branch.recorded.mispredicted || branch.recorded.predicted)
			json_bool(json, "mispredicted", branch.recorded.mispredicted);
		else
			json_null(json, "mispredicted");
		put_number_or_null(json, "cycles", branch.recorded.cycles, branch.recorded.cycles);
		json_end_object(json);
	}
	json_end_array(json);
	line->json = *json;
}

static void put_hardware(struct json_line *line, const struct resolved_sample *resolved)
{
	const struct sample *sample = resolved->sample;
	bool is_named = resolved->data && script_names_addr(resolved->event, line->fields);

	if (line->fields & SCRIPT_FIELD_ADDR)
		put_address(line, "addr", sample->addr, is_named ? resolved->data->frame : NULL,
			    is_named ? resolved->data->place : (struct place){ 0 });
	if (line->fields & SCRIPT_FIELD_DATA_SRC)
		json_hex(&line->json, "data_src", sample->data_source);
	if (line->fields & SCRIPT_FIELD_PHYS_ADDR)
		json_hex(&line->json, "phys_addr", sample->physical_address);
	put_if_asked(line, SCRIPT_FIELD_WEIGHT, "weight", sample->weight);
	put_if_asked(line, SCRIPT_FIELD_INS_LAT, "ins_lat", sample->instruction_latency);
	put_if_asked(line, SCRIPT_FIELD_DATA_PAGE_SIZE, "data_page_size", sample->data_page_size);
	put_if_asked(line, SCRIPT_FIELD_CODE_PAGE_SIZE, "code_page_size", sample->code_page_size);
	if (line->fields & SCRIPT_FIELD_IREGS)
		put_registers(line, "iregs", &sample->interrupt_registers);
	if (line->fields & SCRIPT_FIELD_UREGS)
		put_registers(line, "uregs", &sample->user_registers);
	if (line->fields & SCRIPT_BRANCH_FIELDS)
		put_branches(line, resolved);
}

static struct error *put_instruction(struct json_line *line, const struct resolved_sample *sample)
{
	struct code_printer *code = &line->printer->workers.items[line->worker->number].code;
	struct instruction instruction = { 0 };

	TRY(script_decode(code, sample, line->fields & SCRIPT_FIELD_DISASM, &instruction));
	if (line->fields & SCRIPT_FIELD_INSNLEN)
		put_number_or_null(&line->json, "insnlen", instruction.size, instruction.size);
	if (line->fields & SCRIPT_FIELD_INSN) {
		for (size_t i = 0; i < instruction.size; i++)
			text_put_hex_digits(line->scratch, instruction.bytes[i], 2);
		put_scratch(line, "insn");
	}
	if (line->fields & SCRIPT_FIELD_DISASM) {
		if (instruction.size)
			TRY(script_put_disassembly(line->scratch, code, sample, &instruction));
		put_scratch(line, "disasm");
	}
	return NULL;
}

static struct error *put_sample(struct json_line *line, const struct resolved_sample *sample)
{
	const char *source;

	put_sample_id(line, sample->record, sample->thread, sample->sample->cpu,
		      resolved_leaf_mode(sample));
	put_if_asked(line, SCRIPT_FIELD_PERIOD, "period", sample->period);
	if (line->fields & SCRIPT_FIELD_EVENT)
		json_string(&line->json, "event", sample->event->name);
	if (line->fields & SCRIPT_FIELD_TRACE && sample->record->event &&
	    sample->record->event->attr.type == PERF_TYPE_TRACEPOINT)
		TRY(put_trace(line, sample));
	if (line->fields & SCRIPT_FIELD_WAIT && sample->span && sample->span->state)
		put_wait(&line->json, sample->span);
	if (line->fields & SCRIPT_FIELD_CGROUP)
		json_string(&line->json, "cgroup",
			    session_cgroup_of(line->printer->session, sample));
	put_hardware(line, sample);
	if (line->fields & SCRIPT_FIELD_IP)
		put_code(line, sample);
	if (line->fields & SCRIPT_CODE_FIELDS)
		TRY(put_instruction(line, sample));
	if (line->fields & SCRIPT_FIELD_SRCCODE) {
		TRY(sampled_source_text(&line->printer->source, sample->leaf, &source));
		json_string(&line->json, "srccode", source);
	}
	return NULL;
}

static struct error *print_sample(struct consumer *consumer, const struct worker *worker,
				  const struct resolved_sample *sample)
{
	struct json_line line = begin_line(consumer, worker, sample->event);

	/* An empty list of fields hides a class of events. */
	if (!line.fields) {
		worker->output->size = line.start;
		return NULL;
	}
	return end_line(&line, put_sample(&line, sample));
}

static struct error *print_record(struct consumer *consumer, const struct worker *worker,
				  const struct record *record, const struct thread_context *context)
{
	const struct json_printer *printer = container_of(consumer, struct json_printer, consumer);

	if (!script_shows_record(printer->options, record))
		return NULL;

	struct json_line line = begin_line(consumer, worker,
					   script_event_of(record, session_info(printer->session)));
	struct sample_id ids = record_sample_id(record);

	put_sample_id(&line, record,
		      &(struct thread_name){ ids.pid, ids.tid, context->thread->comm }, ids.cpu,
		      cpu_mode_of(record->misc));
	json_string(&line.json, "record", record_type_name(record->type));
	record_describe(line.scratch, record);
	put_scratch(&line, "text");
	return end_line(&line, NULL);
}

struct error *script_print_json(struct session *session, const struct script_options *options,
				struct sink *sink)
{
	AUTO(printer_free)
	struct json_printer printer = {
		.consumer.sample = print_sample,
		.consumer.record = options->shown_records ? print_record : NULL,
		.consumer.sink = sink,
		.consumer.order = script_order(options),
		.session = session,
		.options = options,
		.clock = { options->time_origin },
		.source = { session, { session_info(session) } },
	};

	TRY(trace_text_create(session, &printer.tracepoints));
	TRY(vec_resize(&printer.workers, session_jobs(session)));
	vec_for_each(worker, &printer.workers)
		worker->code.session = session;
	return session_run(session, &printer.consumer);
}
