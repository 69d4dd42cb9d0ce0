/* The input is the value of --filter, --span, --time, --sort and -F in turn, for perf.data. */
#include "fuzz/harness.h"
#include "output/script/fields.h"

static struct error *print(struct session_options options)
{
	AUTO(reader_closep) struct reader *reader = NULL;

	TRY(reader_open("perf.data", &fuzz_reader_options, &reader));
	return print_script(reader_source(reader), options);
}

static struct error *sort(const char *keys)
{
	AUTO(reader_closep) struct reader *reader = NULL;

	TRY(reader_open("perf.data", &fuzz_reader_options, &reader));
	return print_report(reader_source(reader), options_under("root"),
			    &(struct table_plan_request){ .sort = keys, .graph.mode = GRAPH_NONE });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup(size ? (const char *)data : "", size);
	struct session_options filtered = options_under("root"), paired = filtered,
			       timed = filtered;

	filtered.filter.fields = paired.selection.pair = timed.filter.times = text;
	accept_error(print(filtered));
	filtered.selection.event = span_kind_name(SPAN_WALL);
	accept_error(print(filtered));
	accept_error(print(paired));
	accept_error(print(timed));
	accept_error(sort(text));
	accept_error(script_fields_parse(&(struct script_field_choice){ 0 }, text));
	return 0;
}
