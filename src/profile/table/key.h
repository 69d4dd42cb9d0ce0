/*
 * Sort keys: the columns that the tables of report, top and diff can have, under perf's names.
 *
 * A key describes itself completely: what must be resolved and counted for it, how its value is
 * found, and how that is printed. The planner, the histogram, the printers, the browser and the
 * help read these descriptions; only the planner's defaults name keys. So a new key is one more row
 * of the table in keys.c, and a key can also be made at run time, as field_keys.h does.
 *
 * Most keys tell a table's entries apart. A metric is a key that is added up instead.
 */
#pragma once

#include "base/text.h"
#include "profile/builds.h"
#include "profile/distribution.h"
#include "profile/row.h"

/* What a key's value depends on, which decides when and how often the value is asked for. */
enum key_source {
	KEY_METRIC,
	/* Asked for every sample, on a worker. The value is kept as a label of the sample's row. */
	KEY_OF_SAMPLE,
	KEY_OF_ROW,
	KEY_OF_BRANCH_SOURCE,
	KEY_OF_BRANCH_TARGET,
	/* With --children, keys of a function or a frame are asked about a row's callers too. */
	KEY_OF_FUNCTION,
	KEY_OF_FRAME, /* differs between the addresses of one function */
};

/* Work that is skipped unless a key of the table needs it. */
enum key_needs {
	KEY_NEEDS_LINES = 1 << 0,
	KEY_NEEDS_ADDRESSES = 1 << 1, /* a frame for each address, not one for each function */
	KEY_NEEDS_BRANCHES = 1 << 2,  /* a row for each recorded branch */
	KEY_NEEDS_CPU = 1 << 3,	      /* a row for each CPU */
	KEY_NEEDS_THREADS = 1 << 4,   /* a row for each thread, not one for each comm */
	KEY_NEEDS_PARENT = 1 << 5,    /* call chains, searched for the caller that --parent names */
	KEY_NEEDS_TIME = 1 << 6,      /* key_style.time_quantum */
	KEY_NEEDS_TRACE = 1 << 7,     /* key_query.trace */
	KEY_NEEDS_STACKS = 1 << 8,
	KEY_NEEDS_EXTREMES = 1 << 9, /* entry_counts.periods */
	KEY_NEEDS_BUCKETS = 1 << 10, /* the same, with percentiles */
	KEY_NEEDS_TYPES = 1 << 11,
	KEY_NEEDS_DATA = 1 << 12, /* data addresses or data sources in the recording */
	KEY_NEEDS_CGROUPS = 1 << 13,
	KEY_NEEDS_CALLERS = 1 << 14, /* the function that --callers names */
};

/* What a key identifies, which tells the browser what it can zoom to or annotate. */
enum key_shows {
	KEY_SHOWS_OTHER,
	KEY_SHOWS_THREAD,
	KEY_SHOWS_COMM,
	KEY_SHOWS_OBJECT,
	KEY_SHOWS_SYMBOL,
	KEY_SHOWS_PLACE, /* within one function */
};

/* Unless a flag says otherwise, a value is aligned left, and cut or padded to its column. */
enum key_layout {
	KEY_ALIGNS_RIGHT = 1 << 0,
	KEY_TITLE_ALIGNS_RIGHT = 1 << 1,
	KEY_IS_NEVER_CUT = 1 << 2,
	KEY_IS_RAGGED = 1 << 3, /* not padded at the end of a line */
};

enum metric_format {
	METRIC_PERCENT, /* of the event's total period */
	METRIC_SHARE,	/* of the period that passes the filters */
	METRIC_COUNT,
	METRIC_MEAN,   /* over the entry's own samples */
	METRIC_PERIOD, /* with a unit, if the event is a clock */
};

/* Values are equal if all members are, and are ordered by rank and then by text. */
struct key_value {
	/* Printable. It is in the query's scratch buffer, or else lives as long as the profile. */
	const char *text;
	const struct function *function; /* if set, its CPU mode is printed first: "[k] " */
	int64_t rank;
};

struct key_style {
	bool full_object_paths, full_source_paths, nanoseconds;
	bool raw_trace;	       /* fields as they were recorded, and not as the kernel prints them */
	bool plain_symbols;    /* never with the tag of their build */
	uint64_t time_quantum; /* in nanoseconds */
	const struct builds *builds; /* set by the histogram */
};

/* How a frame stands to the function that --callers names, in the order of the table. */
enum relation {
	RELATION_CALLER,
	RELATION_NO_CALLER, /* the function is the outermost of its stack */
	RELATION_SELF,	    /* it is the innermost */
	RELATION_CALLEE,
};

/* A row of a profile, and the frame of it that is being counted. */
struct key_subject {
	const struct profile_row *row;
	const struct frame *frame;
	bool is_leaf; /* its line is then that of the innermost code inlined there */
	const struct function *parent; /* the caller that --parent matches, or NULL */
	enum relation relation;
};

/* What a key's functions are given. */
struct key_query {
	const struct sort_key *key;
	const struct key_style *style;
	struct text *scratch; /* empty, for the text of the value */

	/* For KEY_OF_SAMPLE, and for a measure. */
	const struct resolved_sample *sample;
	const char *trace; /* the payload as the kernel prints it; NULL if there is no tracepoint */
	struct session *session;
	const struct worker *worker;
	struct lock_text *lock_text;
	struct syscall_names *syscalls;

	/* For the other sources. The frame of a branch key is its own end of the branch. */
	struct key_subject subject;
};

#define NO_VALUE "N/A"

/* Finds the value of a KEY_OF_SAMPLE. `value` comes as NO_VALUE. */
typedef struct error *key_reader(const struct key_query *query, struct key_value *value);

/* An entry's share of one event. */
struct entry_counts {
	struct weight self;
	uint64_t total_period; /* with its callees */
	uint64_t self_period_by_mode[MODE_GUEST_USER + 1];
	struct distribution *periods; /* of its own samples, if a key needs that */
};

struct sort_key {
	const char *name, *title;
	enum key_source source;
	unsigned needs;		/* enum key_needs */
	unsigned width;		/* the least; of a metric, that of each event's number */
	const char *aliases;	/* other names for --fields, with spaces between; or NULL */
	const char *event_name; /* the only event that has the key; NULL for all */
	bool yields_to_fields;	/* a tracepoint's field of this name wins, except among spans */

	/* A key that tells entries apart has either `value` or `read`. */
	struct key_value (*value)(const struct key_query *query);
	key_reader *read;
	enum key_shows shows;
	unsigned layout;    /* enum key_layout */
	bool is_comparable; /* a value means the same in another recording, so diff may use it */
	bool shows_total;   /* its rank is minus a number, which an entry shows times its samples */

	/* A metric has either `count` or `measure`; weight.h describes measures. */
	uint64_t (*count)(const struct entry_counts *counts);
	uint64_t (*measure)(const struct key_query *query);
	enum metric_format format;
	bool includes_callees;		   /* it has no value without --children */
	const char *title_beside_children; /* or NULL */
};

/* The table. It ends with a zeroed row. */
extern const struct sort_key sort_keys[];

/* Returns the row of the table that has this name, or NULL. */
const struct sort_key *sort_key_called(const char *name);

static inline bool key_is_metric(const struct sort_key *key)
{
	return key->source == KEY_METRIC;
}

static inline bool key_is_of_frame(const struct sort_key *key)
{
	return key->source == KEY_OF_FUNCTION || key->source == KEY_OF_FRAME;
}

/* Gives a branch key its own end of the branch as the frame. Other keys keep the subject's. */
static inline struct key_subject key_subject_for(const struct sort_key *key,
						 struct key_subject subject)
{
	if (key->source == KEY_OF_BRANCH_SOURCE || key->source == KEY_OF_BRANCH_TARGET) {
		const struct row_stack *stack = subject.row->stack;

		subject.frame =
			key->source == KEY_OF_BRANCH_SOURCE ? stack->leaf : stack->branch_target;
		subject.is_leaf = true;
	}
	return subject;
}

/* Appends "file.c:12". A frame that has no line gets its symbol or its object, with an offset. */
void put_source_line(struct text *out, const struct frame *frame, bool full_path);
