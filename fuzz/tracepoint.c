/* The input is a tracepoint's format, a NUL, the kernel's strings, a NUL, and a payload. */
#include "base/cursor.h"
#include "fuzz/harness.h"

#define EVENT_ID 77

/* A recording of one sample, which has only its payload. */
struct one_sample {
	struct record_source source;
	struct recording_info info;
	struct text tracing_data, record;
	bool is_read;
};

static void one_sample_free(struct one_sample *recording)
{
	recording_info_free(&recording->info);
	text_free(&recording->tracing_data);
	text_free(&recording->record);
}

static struct error *next_record(struct record_source *source, struct record *record)
{
	struct one_sample *recording = container_of(source, struct one_sample, source);

	*record = (struct record){ .is_stable = true };
	if (!recording->is_read)
		record_identify(&recording->info, (const uint8_t *)recording->record.data, record);
	recording->is_read = true;
	return NULL;
}

static void put_sized(struct text *text, const void *data, uint64_t size, size_t size_of_size)
{
	uint64_t stored = htole64(size);

	text_put(text, &stored, size_of_size);
	text_put(text, data, size);
}

static void put_tracing_data(struct text *text, const char *format, const char *strings)
{
	static const char start[] = "\x17\x08\x44tracing0.6\0\0\x08\0\x10\0\0"
				    "header_page\0\0\0\0\0\0\0\0\0header_event\0\0\0\0\0\0\0\0\0"
				    "\1\0\0";

	text_put(text, start, sizeof(start));
	put_sized(text, format, strlen(format), sizeof(uint64_t));
	text_repeat(text, '\0', 2 * sizeof(uint32_t)); /* no other systems, and no kallsyms */
	put_sized(text, strings, strlen(strings), sizeof(uint32_t));
}

static void put_sample(struct text *text, const uint8_t *payload, uint32_t size)
{
	struct perf_event_header header = { PERF_RECORD_SAMPLE, 0,
					    (uint16_t)(sizeof(header) + sizeof(size) + size) };

	text_put(text, &header, sizeof(header));
	text_put(text, &size, sizeof(size));
	text_put(text, payload, size);
}

static struct error *print_payload(struct cursor input)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = EVENT_ID,
		.sample_type = PERF_SAMPLE_RAW,
	};
	const char *format = cursor_string(&input), *strings = cursor_string(&input);
	AUTO(one_sample_free) struct one_sample recording = { .info.path = "input" };
	struct event *event;

	put_tracing_data(&recording.tracing_data, format, strings);
	put_sample(&recording.record, input.next, (uint32_t)MIN(input.left, 8 * KIB));
	recording.source = (struct record_source){ next_record, &recording.info };
	recording.info.tracing_data = (struct bytes){ (uint8_t *)recording.tracing_data.data,
						      recording.tracing_data.size };
	TRY(recording_add_event(&recording.info, &attr, NULL, &event));
	return print_script(&recording.source, options_under("root"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	accept_error(print_payload(cursor_over(data, size, false)));
	return 0;
}
