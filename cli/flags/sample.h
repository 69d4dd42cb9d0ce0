/* Parses the flags that say how often to sample and what a sample holds. */
#pragma once

#include "capture/sample_options.h"
#include "cli/verb.h"

struct sample_flags {
	struct sample_options options; /* the flags that need no further parsing */
	const char *frequency, *period, *call_graph;
	bool frame_pointers;
};

/* Rows for a table of flags. AT(member) is the offset of a member of the struct sample_flags. */
#define SAMPLE_FLAG_ROWS(AT)                                                                      \
	{ 'F',		 "freq", FLAG_STRING,                                                     \
	  AT(frequency), "HZ",	 "samples a second, or 'max' (default: 4000)" },                  \
		{ 'c', "count", FLAG_STRING, AT(period), "N", "take a sample every N events" },   \
		{ 'g',	     NULL,                                                                \
		  FLAG_BOOL, AT(frame_pointers),                                                  \
		  NULL,	     "record call graphs by frame pointers" },                            \
		{ 0,                                                                              \
		  "call-graph",                                                                   \
		  FLAG_STRING,                                                                    \
		  AT(call_graph),                                                                 \
		  "METHOD",                                                                       \
		  "fp[,DEPTH]; dwarf to unwind while recording; dwarf,SIZE to keep raw stacks" }, \
	{                                                                                         \
		'd', "data", FLAG_BOOL, AT(options.data_addresses), NULL, "record data addresses" \
	}

/* `wants_stacks` stands for -g. */
MUST_CHECK struct error *sample_flags_parse(const struct sample_flags *given, bool wants_stacks,
					    struct sample_options *options);
