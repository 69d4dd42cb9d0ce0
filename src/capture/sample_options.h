/* How often an event is sampled, and what each sample holds. Zeroed options are the default. */
#pragma once

#include "base/error.h"
#include "base/scan.h"

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FRAME_POINTERS,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_LBR,
};

struct sample_options {
	uint64_t frequency, period; /* at most one of them */
	bool has_strict_frequency;  /* it may not be lowered to the kernel's limit */

	enum call_graph call_graph;
	uint32_t stack_size; /* bytes copied for CALL_GRAPH_DWARF; 0 for as many as possible */
	uint16_t max_stack;  /* frames that the kernel walks */
	bool only_user_frames, only_kernel_frames;

	uint64_t branches;			      /* PERF_SAMPLE_BRANCH_* */
	uint64_t user_registers, interrupt_registers; /* masks of perf's register numbers */

	bool data_addresses; /* implies the next two */
	bool data_maps, data_sources;
	bool physical_addresses, data_page_sizes, code_page_sizes;
	bool periods, omits_periods;
	bool raw, weights, transactions, identifiers, running_times;
};

enum {
	MAX_STACK_SIZE = UINT16_MAX - 7 /* the kernel's limit on a stack copy */
};

/* Returns a mask of the general registers that a sample can hold on this machine, or 0. */
uint64_t sample_general_registers(void);

/* Whether the samples are to have something that only a precise event gives. */
static inline bool sample_options_need_precision(const struct sample_options *options)
{
	return options->data_addresses || options->data_sources || options->physical_addresses ||
	       options->data_page_sizes || options->weights || options->transactions ||
	       options->interrupt_registers & ~sample_general_registers();
}

/* Returns false unless `name` is "fp", "dwarf", "lbr" or "no". */
bool call_graph_called(struct slice name, enum call_graph *call_graph);
/* Parses --call-graph: "fp", "fp,DEPTH", "dwarf", "dwarf,SIZE" or "lbr". */
MUST_CHECK struct error *sample_parse_call_graph(const char *text, struct sample_options *options);
/* Parses -F: a number, or "max". */
MUST_CHECK struct error *sample_parse_frequency(const char *text, struct sample_options *options);
MUST_CHECK struct error *sample_parse_period(const char *text, struct sample_options *options);
/* Parses -j, such as "any_call,u". If it names no kind of branch, every kind is meant. */
MUST_CHECK struct error *sample_parse_branches(struct slice text, uint64_t *branches);

/*
 * Parses the registers of -I, or else of --user-regs: names such as "ax,bx", or "" for the general
 * ones. For "?" the error lists the names.
 */
MUST_CHECK struct error *sample_parse_registers(const char *text, bool is_at_interrupt,
						uint64_t *registers);
