/*
 * The kernel reports no munmap(), so a history would keep every map that a JIT or an allocator has
 * ever made. In a program with many, those are found that later ones cover or that /proc no longer
 * lists. The history is behind that moment, so they can go only once it has caught up.
 */
#pragma once

#include "record/series/history.h"

/* A map or a fork of one program. */
struct space_change {
	const struct space_change *earlier;
	struct history_entry *entry;
	struct mapping mapping;
	const bool *child_is_needed; /* NULL for a map */
};

/* Sets `gone_by` in the entries of maps that are gone, and `is_stale` in those that can go. */
MUST_CHECK struct error *stale_maps_find(const struct history *history, int32_t pid,
					 const struct space_change *latest);
