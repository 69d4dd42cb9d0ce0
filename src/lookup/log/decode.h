/* The work of `decode`: prints a log back with the source lines and the code of its frames. */
#pragma once

#include "lookup/log/entry.h"

/* What it points at must outlive the decoder. */
struct decode_options {
	struct search_options search;
	const char *const *programs; /* files and folders that hold programs; ends with NULL */
	const struct notifier *notifier;
	struct entry_style style;
	bool json;
	unsigned jobs; /* 0: one for each CPU */
	struct sink *sink;
};

struct log_decoder;

MUST_CHECK struct error *log_decoder_create(const struct decode_options *options,
					    struct log_decoder **decoder);
void log_decoder_destroy(struct log_decoder *decoder);
DEFINE_AUTO(log_decoder_destroy, struct log_decoder)

/* Decodes the next whole lines of the log. A report should not be split between calls. */
MUST_CHECK struct error *log_decode(struct log_decoder *decoder, struct slice lines);
/* Ends the output, and yields how many frames stayed unknown. */
MUST_CHECK struct error *log_decoder_finish(struct log_decoder *decoder, uint64_t *unknown_count);
