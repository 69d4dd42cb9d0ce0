/* Parses the flags that say how often to sample and what a sample holds. */
#pragma once

#include "capture/sample_options.h"
#include "cli/verb.h"

struct sample_flags {
	struct sample_options options; /* the flags that need no further parsing */
	const char *frequency, *period, *call_graph;
	const char *branch_filter, *user_registers, *interrupt_registers;
	bool frame_pointers, any_branch;
	enum flag_choice periods;
};

/* Rows for a table of flags. AT(member) is the offset of a member of the struct sample_flags. */
/* clang-format off */
#define SAMPLE_FLAG_ROWS(AT) \
	{ 'F', "freq", FLAG_STRING, AT(frequency), "HZ", \
	  "samples a second, or 'max' (default: 4000)" }, \
	{ 0, "strict-freq", FLAG_BOOL, AT(options.has_strict_frequency), NULL, \
	  "fail if the kernel allows fewer, and do not lower the rate" }, \
	{ 'c', "count", FLAG_STRING, AT(period), "N", "take a sample every N events" }, \
	{ 'g', NULL, FLAG_BOOL, AT(frame_pointers), NULL, "record call graphs by frame pointers" }, \
	{ 0, "call-graph", FLAG_STRING, AT(call_graph), "METHOD", \
	  "fp[,DEPTH]; dwarf to unwind while recording; dwarf,SIZE to keep raw stacks; lbr" }, \
	{ 0, "user-callchains", FLAG_BOOL, AT(options.only_user_frames), NULL, \
	  "leave the kernel's frames out of call graphs" }, \
	{ 0, "kernel-callchains", FLAG_BOOL, AT(options.only_kernel_frames), NULL, \
	  "leave user frames out of call graphs" }, \
	{ 'b', "branch-any", FLAG_BOOL, AT(any_branch), NULL, "record the latest taken branches" }, \
	{ 'j', "branch-filter", FLAG_STRING, AT(branch_filter), "FILTERS", \
	  "record only some branches, such as any_call,u" }, \
	{ 'I', "intr-regs", FLAG_ATTACHED_STRING, AT(interrupt_registers), "NAMES", \
	  "record the registers at the sample, such as ax,di; -I? lists them" }, \
	{ 0, "user-regs", FLAG_ATTACHED_STRING, AT(user_registers), "NAMES", \
	  "record the registers of user mode" }, \
	{ 'd', "data", FLAG_BOOL, AT(options.data_addresses), NULL, \
	  "record data addresses, with their sources and maps" }, \
	{ 0, "sample-mem-info", FLAG_BOOL, AT(options.data_sources), NULL, \
	  "record where data came from, such as a cache" }, \
	{ 0, "data-mmap", FLAG_BOOL, AT(options.data_maps), NULL, "record the maps of data" }, \
	{ 0, "phys-data", FLAG_BOOL, AT(options.physical_addresses), NULL, \
	  "record the physical addresses of data" }, \
	{ 0, "data-page-size", FLAG_BOOL, AT(options.data_page_sizes), NULL, \
	  "record the page size at each data address" }, \
	{ 0, "code-page-size", FLAG_BOOL, AT(options.code_page_sizes), NULL, \
	  "record the page size at each sampled instruction" }, \
	{ 'W', "weight", FLAG_BOOL, AT(options.weights), NULL, \
	  "record weights, such as the latency of a load" }, \
	{ 0, "transaction", FLAG_BOOL, AT(options.transactions), NULL, \
	  "record why memory transactions aborted" }, \
	{ 'P', "period", FLAG_CHOICE, AT(periods), NULL, \
	  "record each sample's period, even if it is fixed" }, \
	{ 'R', "raw-samples", FLAG_BOOL, AT(options.raw), NULL, \
	  "record the raw data of every event, as of tracepoints" }, \
	{ 0, "sample-identifier", FLAG_BOOL, AT(options.identifiers), NULL, \
	  "record each sample's event id, even of a lone event" }, \
	{ 0, "running-time", FLAG_BOOL, AT(options.running_times), NULL, \
	  "record for how long the counters of :S were enabled and ran" }
/* clang-format on */

/* `wants_stacks` stands for -g. */
MUST_CHECK struct error *sample_flags_parse(const struct sample_flags *given, bool wants_stacks,
					    struct sample_options *options);
