/*
 * Interns the labels, contexts and stacks of a profile's rows, and owns them.
 *
 * The functions are safe from any thread. A look-up takes no lock. What has been published does
 * not change while workers count; a finished profile may rewrite its stacks.
 */
#pragma once

#include "base/arena.h"
#include "base/shared_table.h"
#include "profile/stack_set.h"

/* A zeroed store is empty. */
struct row_store {
	struct stack_set stacks;
	struct shared_table label_table, context_table;

	pthread_mutex_t lock;		    /* held while adding labels or a context */
	VEC(struct row_context *) contexts; /* by id */
	struct arena arena;
};

void row_store_free(struct row_store *store);

/* Finds or adds a set of labels, whose texts are copied. Yields NULL for an empty set. */
MUST_CHECK struct error *row_store_labels(struct row_store *store, const struct row_label *items,
					  size_t count, const struct row_labels **labels);
/* Finds or adds a context. The id of `wanted` is ignored, and its labels must be this store's. */
MUST_CHECK struct error *row_store_context(struct row_store *store,
					   const struct row_context *wanted,
					   const struct row_context **context);
/* Finds or adds a context equal to one from another store, and copies its labels. */
MUST_CHECK struct error *row_store_copy_context(struct row_store *store,
						const struct row_context *context,
						const struct row_context **copy);

static inline bool same_row_context(const struct row_context *a, const struct row_context *b)
{
	return a->thread == b->thread && a->event == b->event && a->labels == b->labels &&
	       a->cpu == b->cpu && a->code_time == b->code_time && a->state == b->state &&
	       a->is_left_out == b->is_left_out;
}
