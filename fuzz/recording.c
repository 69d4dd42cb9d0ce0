/* The input is a perf.data, whose programs and kernel may be those under ./root. */
#include "fuzz/harness.h"
#include "output/dump/dump.h"
#include "output/dump/header.h"

static struct error *dump(struct bytes input)
{
	struct text_checker out = text_checker();
	AUTO(reader_closep) struct reader *reader = NULL;
	AUTO(text_free) struct text header = { 0 };

	TRY(reader_open_bytes(input, "input", &reading, &reader));
	header_print(&header, reader_source(reader)->info, true);
	TRY(text_flush(&header, &out.sink));
	return dump_records(reader, &out.sink);
}

static struct error *show(struct bytes input, typeof(&print_script) view)
{
	AUTO(reader_closep) struct reader *reader = NULL;

	TRY(reader_open_bytes(input, "input", &reading, &reader));
	return view(reader_source(reader), options_under("root"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes input = { data, size };

	accept_error(dump(input));
	accept_error(show(input, print_script));
	accept_error(show(input, explain_and_annotate));
	return 0;
}
