/* Sorts paths by the names of their labels, which is the order of a flame graph. */
#pragma once

#include "profile/stack_paths.h"

/* Each item is a stack_path. Its word says whether that equals the one before. */
struct sorted_paths {
	VEC(struct worded_item) list;
};

/*
 * Sorts the paths of one event. If that is NULL it sorts all, and those of two tracks never count
 * as equal. A path precedes those that go on from it, and equal ones are in the order of their
 * rows.
 */
MUST_CHECK struct error *paths_sort(const struct stack_paths *paths,
				    const struct merged_event *event, struct sorted_paths *sorted);

/* Returns the end of the equal paths that begin at `first`, and adds up their weights. */
size_t sorted_paths_add_up(const struct stack_paths *paths, const struct sorted_paths *sorted,
			   size_t first, struct weight *weight);

/* Sorting has scattered the paths, so a loop over them calls this for each. */
void sorted_paths_prefetch(const struct stack_paths *paths, const struct sorted_paths *sorted,
			   size_t index);
