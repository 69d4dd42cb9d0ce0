/*
 * The columns that a table can have, under perf's names. A metric is summed. A key tells entries
 * apart, and comes either from a profile's row or from one frame of it.
 */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* An abbreviation means the first field that it fits, so the order is perf's. */
enum field {
	FIELD_PID,
	FIELD_TGID,
	FIELD_COMM,
	FIELD_DSO,
	FIELD_SYMBOL,
	FIELD_PARENT,
	FIELD_CPU,
	FIELD_SRCLINE,
	FIELD_SRCFILE,
	FIELD_TRACE,
	FIELD_SYMBOL_SIZE,
	FIELD_TIME,
	FIELD_SYMOFF,

	FIELD_OVERHEAD,
	FIELD_OVERHEAD_SYS,
	FIELD_OVERHEAD_US,
	FIELD_OVERHEAD_GUEST_SYS,
	FIELD_OVERHEAD_GUEST_US,
	FIELD_CHILDREN,
	FIELD_SAMPLES,
	FIELD_PERIOD,

	FIELD_DSO_FROM,
	FIELD_DSO_TO,
	FIELD_SYMBOL_FROM,
	FIELD_SYMBOL_TO,
	FIELD_MISPREDICT,
	FIELD_CYCLES,
	FIELD_SRCLINE_FROM,
	FIELD_SRCLINE_TO,
	FIELD_ADDR_FROM,
	FIELD_ADDR_TO,

	FIELD_COUNT
};

enum field_kind {
	KIND_METRIC,
	KIND_ROW,
	KIND_BRANCH,   /* of a row too */
	KIND_FUNCTION, /* the same for every frame of a function */
	KIND_FRAME,
};

struct field_info {
	const char *name, *title;
	enum field_kind kind;
	bool needs_lines;
};

extern const struct field_info field_infos[FIELD_COUNT];

static inline bool field_is_metric(enum field field)
{
	return field_infos[field].kind == KIND_METRIC;
}

static inline bool field_is_percentage(enum field field)
{
	return field_is_metric(field) && field != FIELD_SAMPLES && field != FIELD_PERIOD;
}

static inline bool field_is_of_frame(enum field field)
{
	return field_infos[field].kind >= KIND_FUNCTION;
}

/* Each field at most once. A zeroed list is empty. */
struct field_list {
	enum field items[FIELD_COUNT];
	size_t count;
};

bool field_list_has(const struct field_list *list, enum field field);
bool field_list_has_key(const struct field_list *list);
void field_list_add(struct field_list *list, enum field field);
void field_list_add_all(struct field_list *list, const struct field_list *more);
/* Adds the fields of "comm,dso,sym". `flag` is for the error. */
MUST_CHECK struct error *field_list_parse(struct field_list *list, const char *names,
					  const char *flag);

/* What a key is taken from. */
struct subject {
	const struct profile_row *row;
	const struct frame *frame;
	bool is_leaf; /* its line is then that of the innermost code inlined there */
	const struct function *parent; /* or NULL */
};

struct key_style {
	bool full_object_paths, full_source_paths, nanoseconds;
	bool plain_symbols;	     /* never with the tag of their build */
	const struct builds *builds; /* set by the histogram */
};

/* Values are equal if all members are, and are ordered by rank and then by text. */
struct key_value {
	const char *text;
	const struct function *function; /* of the keys that show one, after its mode */
	int64_t rank;
};

/* "file.c:12", or failing that where the frame is. */
void put_source_line(struct text *out, const struct frame *frame, bool full_path);

/* The text lives as long as the session, or is the contents of `scratch`. */
struct key_value key_value_of(enum field field, const struct subject *subject,
			      struct key_style style, struct text *scratch);
