/*
 * Derives unwind rules from the frame sizes in a Go table, for x86-64, i386 and arm64. Go's linker
 * makes .debug_frame from the same numbers, but leaves out where a stack ends or is switched.
 * Queries are safe from any thread.
 */
#pragma once

#include "base/lock.h"
#include "base/table.h"
#include "format/go/go_table.h"

struct unwind_rule;

/* The rules that were asked for so far. A zeroed struct has none. */
struct go_rules {
	pthread_mutex_t lock;
	struct table by_frame;
	struct arena arena;
};

/* Yields the rule at an address, or NULL outside Go code. It is valid until go_rules_free(). */
MUST_CHECK struct error *go_rule_at(struct go_rules *rules, const struct go_table *table,
				    struct link_addr address, const struct unwind_rule **rule);
void go_rules_free(struct go_rules *rules);
