/* How often an event is sampled, and what each sample holds. Zeroed options are the default. */
#pragma once

#include "base/error.h"

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FRAME_POINTERS,
	CALL_GRAPH_DWARF,
};

struct sample_options {
	uint64_t frequency, period; /* at most one of them */
	enum call_graph call_graph;
	uint32_t stack_size; /* bytes copied for CALL_GRAPH_DWARF; 0 for as many as possible */
	uint16_t max_stack;  /* frames that the kernel walks */
	bool data_addresses; /* also records data maps, to resolve the addresses */
};

enum {
	MAX_STACK_SIZE = UINT16_MAX - 7 /* the kernel's limit on a stack copy */
};

/* Parses --call-graph: "fp", "fp,DEPTH", "dwarf" or "dwarf,SIZE". */
MUST_CHECK struct error *sample_parse_call_graph(const char *text, struct sample_options *options);
/* Parses -F: a number, or "max". */
MUST_CHECK struct error *sample_parse_frequency(const char *text, struct sample_options *options);
MUST_CHECK struct error *sample_parse_period(const char *text, struct sample_options *options);
