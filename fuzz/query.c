/* The input is the text of the queries for `perfsym resolve -i perf.data --root root`. */
#include "fuzz/harness.h"
#include "lookup/resolve.h"

static struct error *open_target(struct lookup_target **target)
{
	static struct reader *reader;
	static struct session_options options;

	options = options_under("root");
	TRY(reader_open("perf.data", &fuzz_reader_options, &reader));
	return target_open_recording(reader_source(reader), 0, &options, target);
}

static struct error *answer(struct lookup_target *target, const uint8_t *data, size_t size)
{
	struct text_checker out = text_checker();
	struct lookup_run run = {
		.target = target,
		.style = { .json = size & 1 },
		.are_return_addresses = size & 2,
		.sink = &out.sink,
	};
	AUTO(vec_free) struct queries queries = { 0 };

	TRY(queries_parse_lines(&queries, (struct slice){ (const char *)data, size }));
	TRY(lookup_run_answer(&run, &queries));
	return lookup_run_finish(&run);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct lookup_target *target;

	if (!target && open_target(&target))
		abort();
	accept_error(answer(target, data, size));
	return 0;
}
