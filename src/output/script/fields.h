/*
 * Decides which fields `script` prints for each event: perf's defaults, as changed by -F. A set of
 * fields is an unsigned that holds bits of enum script_field.
 */
#pragma once

#include "recording/info.h"

enum script_field {
	SCRIPT_FIELD_COMM = 1 << 0,
	SCRIPT_FIELD_PID = 1 << 1,
	SCRIPT_FIELD_TID = 1 << 2,
	SCRIPT_FIELD_CPU = 1 << 3,
	SCRIPT_FIELD_MISC = 1 << 4,
	SCRIPT_FIELD_TIME = 1 << 5,
	SCRIPT_FIELD_PERIOD = 1 << 6,
	SCRIPT_FIELD_EVENT = 1 << 7,
	SCRIPT_FIELD_TRACE = 1 << 8,
	SCRIPT_FIELD_ADDR = 1 << 9,
	SCRIPT_FIELD_DATA_SRC = 1 << 10,
	SCRIPT_FIELD_WEIGHT = 1 << 11,
	SCRIPT_FIELD_INS_LAT = 1 << 12,
	SCRIPT_FIELD_IP = 1 << 13,
	SCRIPT_FIELD_SYM = 1 << 14,
	SCRIPT_FIELD_SYMOFF = 1 << 15,
	SCRIPT_FIELD_DSO = 1 << 16,
	SCRIPT_FIELD_DSOFF = 1 << 17,
	SCRIPT_FIELD_SRCLINE = 1 << 18,
	SCRIPT_FIELD_IREGS = 1 << 19,
	SCRIPT_FIELD_UREGS = 1 << 20,
	SCRIPT_FIELD_BRSTACK = 1 << 21,
	SCRIPT_FIELD_BRSTACKSYM = 1 << 22,
	SCRIPT_FIELD_BRSTACKOFF = 1 << 23,
	SCRIPT_FIELD_INSNLEN = 1 << 24,
	SCRIPT_FIELD_INSN = 1 << 25,
	SCRIPT_FIELD_DISASM = 1 << 26,
	SCRIPT_FIELD_PHYS_ADDR = 1 << 27,
	SCRIPT_FIELD_DATA_PAGE_SIZE = 1 << 28,
	SCRIPT_FIELD_CODE_PAGE_SIZE = 1 << 29,
	SCRIPT_FIELD_WAIT = 1 << 30,

	SCRIPT_FRAME_FIELDS = SCRIPT_FIELD_SYM | SCRIPT_FIELD_SYMOFF | SCRIPT_FIELD_DSO |
			      SCRIPT_FIELD_DSOFF | SCRIPT_FIELD_SRCLINE,
	SCRIPT_BRANCH_FIELDS =
		SCRIPT_FIELD_BRSTACK | SCRIPT_FIELD_BRSTACKSYM | SCRIPT_FIELD_BRSTACKOFF,
	SCRIPT_CODE_FIELDS = SCRIPT_FIELD_INSNLEN | SCRIPT_FIELD_INSN | SCRIPT_FIELD_DISASM,
};

/* The classes of event that -F can name: hw, sw, trace, break and raw. */
enum script_event_class {
	SCRIPT_CLASS_HARDWARE,
	SCRIPT_CLASS_SOFTWARE,
	SCRIPT_CLASS_TRACEPOINT,
	SCRIPT_CLASS_BREAKPOINT,
	SCRIPT_CLASS_RAW, /* raw events, and those of any other PMU */
	SCRIPT_CLASS_COUNT,
};

/* What the -F and -G flags ask for. A zeroed choice asks for the default fields. */
struct script_field_choice {
	struct {
		unsigned added, removed;
		bool replaces_defaults;
	} by_class[SCRIPT_CLASS_COUNT];
	bool hides_stacks;
};

/* Applies the value of one -F flag: "[CLASS:]FIELD,..." or "[CLASS:]+FIELD,-FIELD,...". */
MUST_CHECK struct error *script_fields_parse(struct script_field_choice *choice, const char *text);

/* Fails if a field that was asked for by name would never be printed. */
MUST_CHECK struct error *script_fields_check(const struct script_field_choice *choice,
					     const struct recording_info *info);

/* Returns the chosen fields that this event's samples can supply. */
unsigned script_fields_of_event(const struct script_field_choice *choice,
				const struct event *event);
bool script_shows_stack(const struct script_field_choice *choice, const struct event *event);
