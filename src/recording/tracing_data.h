/* Tracing data: the copy of tracefs' descriptions that a recording of tracepoints carries. */
#pragma once

#include "base/scan.h"
#include "base/vec.h"

/* One tracepoint's `format` file, which recording/tracepoint.h parses. */
struct format_file {
	const char *system; /* untrusted */
	size_t size;
	struct slice name; /* empty if the file does not begin with a name and an id */
	uint64_t id;	   /* the `config` of its events */
	struct slice body; /* what follows the id */
};

/* Points into the bytes that it was parsed from. A zeroed struct is empty. */
struct tracing_data {
	bool is_big_endian;
	uint8_t long_size; /* 4 or 8 */
	struct slice printk_formats;
	VEC(struct format_file) files;
};

/* Keeps what comes before any damage. The caller frees `tracing` even after a failure. */
MUST_CHECK struct error *tracing_data_parse(struct bytes data, struct tracing_data *tracing);
void tracing_data_free(struct tracing_data *tracing);
