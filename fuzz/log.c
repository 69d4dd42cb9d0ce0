/* The input is a log for `perfsym decode --root root`. Its size picks text or JSON. */
#include "fuzz/harness.h"
#include "lookup/log/decode.h"
#include "lookup/log/parse.h"

static struct error *decode(struct slice log, struct sink *sink)
{
	struct session_options session = options_under("root");
	struct decode_options options = {
		.search = session.search,
		.programs = (const char *[]){ NULL },
		.notifier = session.notifier,
		.style.is_for_terminal = true,
		.json = log.size & 1,
		.jobs = 1,
		.sink = sink,
	};
	AUTO(log_decoder_destroyp) struct log_decoder *decoder = NULL;
	size_t first_size = size_of_whole_reports(log);
	uint64_t unknown_count;

	TRY(log_decoder_create(&options, &decoder));
	TRY(log_decode(decoder, (struct slice){ log.data, first_size }));
	TRY(log_decode(decoder, slice_between(log.data + first_size, slice_end(log))));
	return log_decoder_finish(decoder, &unknown_count);
}

/* Text keeps the log's own colours and line ends, which the checker does not allow. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct slice log = { (const char *)data, size };
	bool has_controls = slice_find(log, "\033[") || slice_find(log, "\r");
	struct text_checker checker = text_checker();
	AUTO(text_free) struct text unchecked = { 0 };
	struct text_sink keeper = text_sink_on(&unchecked);

	accept_error(decode(log, has_controls && !(size & 1) ? &keeper.sink : &checker.sink));
	return 0;
}
