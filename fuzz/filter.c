/* The input is the value of --filter, and then of --span, for `perfsym script -i perf.data`. */
#include "fuzz/harness.h"

static struct error *print(struct session_options options)
{
	AUTO(reader_closep) struct reader *reader = NULL;

	TRY(reader_open("perf.data", &fuzz_reader_options, &reader));
	return print_script(reader_source(reader), options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup(size ? (const char *)data : "", size);
	struct session_options filtered = options_under("root"), paired = filtered;

	filtered.filter.fields = paired.selection.pair = text;
	accept_error(print(filtered));
	filtered.selection.event = span_kind_name(SPAN_WALL);
	accept_error(print(filtered));
	accept_error(print(paired));
	return 0;
}
