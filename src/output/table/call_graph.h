/* An entry's call tree as the text that follows its line in a report. */
#pragma once

#include "base/pieces.h"
#include "profile/table/call_tree.h"

struct graph_context {
	const struct histogram *histogram;
	const struct event_table *table;
	const struct graph_options *options;
	const char *separator; /* of folded frames; NULL for ";" */
	bool skips_own_name;   /* the entry's line already shows the first frame */
	bool color;
};

MUST_CHECK struct error *call_graph_print(const struct graph_context *graph,
					  const struct histogram_entry *entry, struct piece *piece);

/* Appends the name of a frame, with its line or offset if the graph tells those apart. */
void call_graph_put_frame(const struct graph_context *graph, const struct frame *frame,
			  struct text *out);
/* Appends a percentage, a period or a count. `whole` is the period that makes 100%. */
void call_graph_put_value(const struct graph_context *graph, struct weight weight, uint64_t whole,
			  struct text *out);
