/* Finds the frames, registers and code in a log, and the kernel and report that each is of. */
#pragma once

#include "base/table.h"
#include "lookup/log/log.h"

/* What the lines so far say about those to come. It starts zeroed. */
struct log_parser {
	uint64_t line_count, boot, report;
	const struct logged_kernel *kernel;
	struct call_trace trace;
	bool is_of_tracer, follows_frame, names_variable;

	struct table kernels;
	struct arena arena;
};

/* Fills an empty batch from some whole lines. */
MUST_CHECK struct error *log_parse(struct log_parser *parser, struct slice lines,
				   struct log_batch *batch);
void log_parser_free(struct log_parser *parser);
void log_batch_free(struct log_batch *batch);

/* Returns the size of `lines` without a report that begins near their end, and so may go on. */
size_t size_of_whole_reports(struct slice lines);
