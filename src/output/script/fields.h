/* Which fields `script` prints for each event: perf's defaults, and the edits of -F. */
#pragma once

#include "recording/info.h"

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_MISC = 1 << 4,
	FIELD_TIME = 1 << 5,
	FIELD_PERIOD = 1 << 6,
	FIELD_EVENT = 1 << 7,
	FIELD_TRACE = 1 << 8,
	FIELD_ADDR = 1 << 9,
	FIELD_DATA_SRC = 1 << 10,
	FIELD_WEIGHT = 1 << 11,
	FIELD_INS_LAT = 1 << 12,
	FIELD_IP = 1 << 13,
	FIELD_SYM = 1 << 14,
	FIELD_SYMOFF = 1 << 15,
	FIELD_DSO = 1 << 16,
	FIELD_DSOFF = 1 << 17,
	FIELD_SRCLINE = 1 << 18,
	FIELD_IREGS = 1 << 19,
	FIELD_UREGS = 1 << 20,
	FIELD_BRSTACK = 1 << 21,
	FIELD_BRSTACKSYM = 1 << 22,
	FIELD_BRSTACKOFF = 1 << 23,
	FIELD_INSNLEN = 1 << 24,
	FIELD_INSN = 1 << 25,
	FIELD_DISASM = 1 << 26,
	FIELD_PHYS_ADDR = 1 << 27,
	FIELD_DATA_PAGE_SIZE = 1 << 28,
	FIELD_CODE_PAGE_SIZE = 1 << 29,

	FIELDS_OF_FRAME = FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_DSOFF | FIELD_SRCLINE,
	FIELDS_OF_BRANCHES = FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF,
	FIELDS_OF_CODE = FIELD_INSNLEN | FIELD_INSN | FIELD_DISASM,
};

enum event_class {
	CLASS_HARDWARE,
	CLASS_SOFTWARE,
	CLASS_TRACEPOINT,
	CLASS_BREAKPOINT,
	CLASS_RAW, /* and the events of any other PMU */
	CLASS_COUNT,
};

/* Zeroed, it asks for the defaults. */
struct field_choice {
	struct {
		unsigned added, removed;
		bool replaces_defaults;
	} by_class[CLASS_COUNT];
	bool hides_stacks;
};

/* One -F: "[CLASS:]FIELD,..." or "[CLASS:]+FIELD,-FIELD,...". */
MUST_CHECK struct error *field_choice_parse(struct field_choice *choice, const char *text);

/* Fails if a field that was asked for by name would never be printed. */
MUST_CHECK struct error *field_choice_check(const struct field_choice *choice,
					    const struct recording_info *info);

/* The chosen fields that this event's samples have. */
unsigned fields_of_event(const struct field_choice *choice, const struct event *event);
bool shows_stack_of(const struct field_choice *choice, const struct event *event);
