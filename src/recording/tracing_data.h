/* Tracing data: the copy of tracefs' descriptions that a recording of tracepoints carries. */
#pragma once

#include "base/scan.h"
#include "base/vec.h"

struct tracepoint_format {
	const char *system; /* untrusted */
	struct slice text;  /* its `format` file */
	struct slice name;  /* empty if the text does not begin as it should */
	uint64_t id;	    /* the `config` of its events */
};

/* It points into the data that it was parsed from. A zeroed one is empty. */
struct tracing_data {
	bool is_big_endian;
	uint8_t long_size;
	uint32_t page_size;
	struct slice header_page, printk_formats;
	VEC(struct tracepoint_format) formats;
};

/* Of damaged data it keeps what comes before the damage. */
MUST_CHECK struct error *tracing_data_parse(struct bytes data, struct tracing_data *tracing);
void tracing_data_free(struct tracing_data *tracing);
