/* Says how begin events are paired with end events: by a preset, as --span asks, or as the
 * probes on the calls and the returns of functions. */
#pragma once

#include "resolve/span.h"

enum {
	PAIR_KEY_FIELDS = 4
};

/* What a begin means while a span with its key is open. */
enum repeated_begin {
	BEGIN_REPLACES,	 /* the open one has had no end */
	BEGIN_CONTINUES, /* it is a further phase of the open one */
	BEGIN_NESTS,	 /* it ends before the open one does */
};

struct pair_side {
	const struct event *event;
	const struct tracepoint_field *keys[PAIR_KEY_FIELDS];

	/* Of a probe on a function: perf's number for the stack pointer, if it was recorded. */
	unsigned stack_register;
	bool follows_pop; /* the return address has left the stack by then */
};

struct event_pair {
	struct pair_side begin, end;
};

/* A zeroed rule may be freed. */
struct pair_rule {
	enum span_kind kind;
	VEC(struct event_pair) pairs; /* one, unless it is of several functions */
	size_t key_count;
	bool is_by_thread;
	enum repeated_begin repeats;

	/* The fields behind the members of `struct span`; the last is the end's. Any may be NULL.
	 */
	const struct tracepoint_field *subject, *flags, *result;
	struct tracepoint_formats formats;
};

/*
 * `text` is the value of --span, for SPAN_PAIR: BEGIN,END[,KEY...], where a key is `tid`, FIELD or
 * BEGIN_FIELD=END_FIELD. The caller frees the rule even after a failure.
 */
MUST_CHECK struct error *pair_rule_find(const struct recording_info *info, enum span_kind kind,
					const char *text, struct pair_rule *rule);
void pair_rule_free(struct pair_rule *rule);
