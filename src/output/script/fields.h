/*
 * Decides which fields `script` prints for each event: perf's defaults, as changed by -F. A set of
 * fields is a uint64_t that holds bits of enum script_field.
 */
#pragma once

#include "recording/info.h"

enum script_field {
	SCRIPT_FIELD_COMM = 1ULL << 0,
	SCRIPT_FIELD_PID = 1ULL << 1,
	SCRIPT_FIELD_TID = 1ULL << 2,
	SCRIPT_FIELD_CPU = 1ULL << 3,
	SCRIPT_FIELD_MISC = 1ULL << 4,
	SCRIPT_FIELD_TIME = 1ULL << 5,
	SCRIPT_FIELD_PERIOD = 1ULL << 6,
	SCRIPT_FIELD_EVENT = 1ULL << 7,
	SCRIPT_FIELD_TRACE = 1ULL << 8,
	SCRIPT_FIELD_ADDR = 1ULL << 9,
	SCRIPT_FIELD_DATA_SRC = 1ULL << 10,
	SCRIPT_FIELD_WEIGHT = 1ULL << 11,
	SCRIPT_FIELD_INS_LAT = 1ULL << 12,
	SCRIPT_FIELD_IP = 1ULL << 13,
	SCRIPT_FIELD_SYM = 1ULL << 14,
	SCRIPT_FIELD_SYMOFF = 1ULL << 15,
	SCRIPT_FIELD_DSO = 1ULL << 16,
	SCRIPT_FIELD_DSOFF = 1ULL << 17,
	SCRIPT_FIELD_SRCLINE = 1ULL << 18,
	SCRIPT_FIELD_IREGS = 1ULL << 19,
	SCRIPT_FIELD_UREGS = 1ULL << 20,
	SCRIPT_FIELD_BRSTACK = 1ULL << 21,
	SCRIPT_FIELD_BRSTACKSYM = 1ULL << 22,
	SCRIPT_FIELD_BRSTACKOFF = 1ULL << 23,
	SCRIPT_FIELD_INSNLEN = 1ULL << 24,
	SCRIPT_FIELD_INSN = 1ULL << 25,
	SCRIPT_FIELD_DISASM = 1ULL << 26,
	SCRIPT_FIELD_PHYS_ADDR = 1ULL << 27,
	SCRIPT_FIELD_DATA_PAGE_SIZE = 1ULL << 28,
	SCRIPT_FIELD_CODE_PAGE_SIZE = 1ULL << 29,
	SCRIPT_FIELD_WAIT = 1ULL << 30,
	SCRIPT_FIELD_TOD = 1ULL << 31,
	SCRIPT_FIELD_SRCCODE = 1ULL << 32,
	SCRIPT_FIELD_CGROUP = 1ULL << 33,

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
		uint64_t added, removed;
		bool replaces_defaults;
	} by_class[SCRIPT_CLASS_COUNT];
	bool hides_stacks;
	bool is_for_json; /* whose defaults include what text leaves out for want of room */
};

/* Applies the value of one -F flag: "[CLASS:]FIELD,..." or "[CLASS:]+FIELD,-FIELD,...". */
MUST_CHECK struct error *script_fields_parse(struct script_field_choice *choice, const char *text);

/* Fails if a field that was asked for by name would never be printed. */
MUST_CHECK struct error *script_fields_check(const struct script_field_choice *choice,
					     const struct recording_info *info);

/* Returns the chosen fields that this event's samples can supply. */
uint64_t script_fields_of_event(const struct script_field_choice *choice,
				const struct event *event);
bool script_shows_stack(const struct script_field_choice *choice, const struct event *event);

/*
 * Returns whether `sym` and `dso` also describe the `addr` field. As in perf, they do for a page
 * fault, and for any event if `ip` is not printed.
 */
bool script_names_addr(const struct event *event, uint64_t fields);
