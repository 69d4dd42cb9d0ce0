#include "output/script/perf_json.h"

#include <inttypes.h>

#include "base/json.h"
#include "recording/features.h"
#include "session/trace_text.h"

/* These begin a line of the header, of a sample and of a frame. */
#define IN_HEADER "\n\t\t"
#define IN_SAMPLE "\n\t\t\t"
#define IN_FRAME "\n\t\t\t\t\t"

struct perf_json_worker {
	VEC(struct slice) frame_ends; /* by function id: all that follows a frame's address */
	struct arena arena;
	struct text scratch;
	uint64_t sample_count;
};

struct perf_json {
	struct consumer consumer;
	struct sink samples, *destination;
	bool has_samples;
	struct trace_text *tracepoints;
	VEC(struct perf_json_worker) workers;
};

static void perf_json_free(struct perf_json *writer)
{
	vec_for_each(worker, &writer->workers) {
		vec_free(&worker->frame_ends);
		arena_free(&worker->arena);
		text_free(&worker->scratch);
	}
	vec_free(&writer->workers);
	trace_text_destroy(writer->tracepoints);
}

static void put_header_string(struct text *text, const char *key, const char *value)
{
	text_printf(text, "," IN_HEADER "\"%s\": ", key);
	json_put_string(text, value);
}

static void put_header_number(struct text *text, const char *key, uint64_t value)
{
	text_printf(text, "," IN_HEADER "\"%s\": %" PRIu64, key, value);
}

static void put_feature_string(struct text *text, const char *key,
			       const struct recording_info *info, enum feature feature)
{
	struct cursor cursor = feature_cursor(info, feature);

	put_header_string(text, key, cursor_feature_string(&cursor));
}

static void put_machine(struct text *text, const struct recording_info *info)
{
	struct cursor cpus = feature_cursor(info, FEATURE_NRCPUS);
	struct cursor clock = feature_cursor(info, FEATURE_CLOCK_DATA);
	uint32_t available = cursor_u32(&cpus);

	put_feature_string(text, "hostname", info, FEATURE_HOSTNAME);
	put_feature_string(text, "os-release", info, FEATURE_OSRELEASE);
	put_feature_string(text, "arch", info, FEATURE_ARCH);
	if (info->features[FEATURE_CPUDESC].data)
		put_feature_string(text, "cpu-desc", info, FEATURE_CPUDESC);
	put_feature_string(text, "cpuid", info, FEATURE_CPUID);
	put_header_number(text, "nrcpus-online", cursor_u32(&cpus));
	put_header_number(text, "nrcpus-avail", available);

	cursor_u32(&clock); /* the version */

	uint32_t clock_id = cursor_u32(&clock);
	uint64_t time_of_day = cursor_u64(&clock), reading = cursor_u64(&clock);

	if (clock.overrun)
		return;
	put_header_number(text, "clockid", clock_id);
	put_header_number(text, "clock-time", reading);
	put_header_number(text, "real-time", time_of_day);
}

static void put_headers(struct text *text, const struct recording_info *info)
{
	char date[sizeof("-2147483648-01-02T12:00:00Z")];
	struct tm written;

	text_puts(text, "{\n\t\"linux-perf-json-version\": 1,\n\t\"headers\": {");
	text_puts(text, IN_HEADER "\"header-version\": 1");
	if (info->written.tv_sec && gmtime_r(&info->written.tv_sec, &written) &&
	    strftime(date, sizeof(date), "%FT%TZ", &written))
		put_header_string(text, "captured-on", date);
	put_header_number(text, "data-offset", info->data.offset);
	put_header_number(text, "data-size", info->data.size);
	put_header_number(text, "feat-offset", info->data.offset + info->data.size);
	put_machine(text, info);
	put_feature_string(text, "perf-version", info, FEATURE_VERSION);
	text_puts(text, "," IN_HEADER "\"cmdline\": [");
	vec_for_each(word, &info->command_line) {
		text_puts(text, word == info->command_line.items ? IN_SAMPLE : "," IN_SAMPLE);
		json_put_string(text, *word);
	}
	text_puts(text, IN_HEADER "]\n\t},\n\t\"samples\": [");
}

static struct error *format_frame_end(struct perf_json_worker *own, const struct function *function)
{
	struct text *text = &own->scratch;

	if (function->id >= own->frame_ends.count)
		TRY(vec_resize(&own->frame_ends, function->id + 1));
	text->size = 0;
	text_put_char(text, '"');
	if (function->is_named) {
		text_puts(text, "," IN_FRAME "\"symbol\": ");
		json_put_string(text, function->name);
	}
	if (function->is_named && function->object) {
		text_puts(text, "," IN_FRAME "\"dso\": ");
		json_put_string(text, function->object->short_name);
	}
	if (function->is_inlined)
		text_puts(text, "," IN_FRAME "\"inlined\": true");
	text_puts(text, "\n\t\t\t\t}");
	TRY(text_error(text));
	own->frame_ends.items[function->id] =
		(struct slice){ TRY_ALLOC(arena_copy(&own->arena, text->data, text->size)),
				text->size };
	return NULL;
}

static struct error *put_call_chain(struct text *text, struct perf_json_worker *own,
				    const struct resolved_sample *sample)
{
	bool has_stack = event_has_stacks(sample->event);
	const struct stack_entry *entries = has_stack ? sample->stack : sample->ip;
	size_t count = sample->leaf->function->is_absent ? 0 : has_stack ? sample->depth : 1;

	text_puts(text, "," IN_SAMPLE "\"callchain\": [");
	for (size_t i = 0; i < count; i++) {
		const struct function *function = entries[i].frame->function;

		if (unlikely(function->id >= own->frame_ends.count ||
			     !own->frame_ends.items[function->id].size))
			TRY(format_frame_end(own, function));

		struct slice end = own->frame_ends.items[function->id];

		if (i)
			text_put_char(text, ',');
		text_puts(text, "\n\t\t\t\t{" IN_FRAME "\"ip\": \"0x");
		text_put_hex(text, entries[i].address.value, 0);
		text_put(text, end.data, end.size);
	}
	text_puts(text, IN_SAMPLE "]");
	return NULL;
}

/* Embeds the callback that takes a tracepoint's fields. */
struct perf_json_fields {
	struct tracepoint_field_sink sink;
	struct text *text;
};

static void put_field(struct tracepoint_field_sink *sink, const char *name, const char *value)
{
	struct text *text = container_of(sink, struct perf_json_fields, sink)->text;

	text_puts(text, "," IN_SAMPLE "\"");
	text_puts(text, name);
	text_puts(text, "\": ");
	json_put_string(text, value);
}

static struct error *put_sample(struct consumer *consumer, const struct worker *worker,
				const struct resolved_sample *sample)
{
	struct perf_json *writer = container_of(consumer, struct perf_json, consumer);
	struct perf_json_worker *own = &writer->workers.items[worker->number];
	struct text *text = worker->output;
	struct perf_json_fields fields = { { put_field }, text };
	bool has_time = sample->event->attr.sample_type & PERF_SAMPLE_TIME;

	text_puts(text, ",\n\t\t{" IN_SAMPLE "\"timestamp\": ");
	text_put_signed(text, has_time ? (int64_t)sample->record->time : -1, 0);
	text_puts(text, "," IN_SAMPLE "\"pid\": ");
	text_put_signed(text, sample->thread->pid, 0);
	text_puts(text, "," IN_SAMPLE "\"tid\": ");
	text_put_signed(text, sample->thread->tid, 0);
	if (sample->sample->cpu != NO_CPU) {
		text_puts(text, "," IN_SAMPLE "\"cpu\": ");
		text_put_unsigned(text, sample->sample->cpu, 0);
	}
	text_puts(text, "," IN_SAMPLE "\"comm\": ");
	json_put_string(text, sample->thread->comm);
	TRY(put_call_chain(text, own, sample));
	TRY(trace_text_print_fields(writer->tracepoints, worker, sample, &fields.sink));
	text_puts(text, "\n\t\t}");
	own->sample_count++;
	return NULL;
}

/* A worker cannot tell whether its sample is the first, so each begins with a comma. */
static struct error *write_samples(struct sink *sink, const void *data, size_t size)
{
	struct perf_json *writer = container_of(sink, struct perf_json, samples);
	size_t comma = size && !writer->has_samples;

	writer->has_samples |= size > 0;
	return size ? writer->destination->write(writer->destination, (const char *)data + comma,
						 size - comma)
		    : NULL;
}

struct resolve_options perf_json_needs(const struct recording_info *info)
{
	struct resolve_options needs = { .merges_addresses = true, .merges_unknown = true };

	vec_for_each(event, &info->events)
		needs.stacks |= event_has_stacks(*event);
	return needs;
}

struct error *perf_json_write(struct session *session, struct sink *sink, uint64_t *sample_count)
{
	AUTO(text_free) struct text text = { 0 };
	AUTO(perf_json_free)
	struct perf_json writer = {
		.consumer = { .sample = put_sample, .sink = &writer.samples },
		.samples = { write_samples },
		.destination = sink,
	};

	TRY(trace_text_create(session, &writer.tracepoints));
	TRY(vec_resize(&writer.workers, session_jobs(session)));
	put_headers(&text, session_info(session));
	TRY(text_flush(&text, sink));
	TRY(session_run(session, &writer.consumer));
	*sample_count = 0;
	vec_for_each(worker, &writer.workers)
		*sample_count += worker->sample_count;
	text_puts(&text, "\n\t]\n}\n");
	return text_flush(&text, sink);
}
