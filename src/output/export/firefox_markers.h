/* The markers of a Firefox profile: an interval for each span, and an instant for each tracepoint.
 */
#pragma once

#include "output/export/timeline.h"
#include "profile/stack_tree.h"

/* A zeroed set is empty. */
struct markers {
	const struct stack_tree *tree;
	struct stack_labels names;
	struct table by_thread; /* of struct thread_markers, by the thread's lifetime */
};

/* The markers borrow from the timeline, and from the tree of its paths. */
MUST_CHECK struct error *markers_gather(const struct timeline *timeline,
					const struct stack_tree *tree, struct markers *markers);
void markers_free(struct markers *markers);

void markers_put_schema(struct json *json);
/*
 * Writes a thread's table, which is empty if `thread` is NULL. Times count from `start`, and the
 * names are in the profile's strings from `first_string` on.
 */
void markers_put(const struct markers *markers, struct json *json, const struct thread_name *thread,
		 uint64_t start, size_t first_string);
