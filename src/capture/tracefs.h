/* Tracepoints: their names and numbers, and the descriptions that a recording carries of them. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/vec.h"

/* A zeroed one is closed. */
struct tracefs {
	char *root;
	int private_mount; /* 0 unless we made one */
};

/*
 * Finds it where it is mounted under `root`. If it is mounted nowhere, a user who may do so gets a
 * mount that is attached to no directory and ends with the process.
 */
MUST_CHECK struct error *tracefs_open(const char *root, struct tracefs *tracefs);
void tracefs_close(struct tracefs *tracefs);

struct tracefs_event {
	const char *system, *name;
	uint64_t id;
};

struct tracefs_events {
	VEC(struct tracefs_event) list;
};

/* Appends those that match both shell patterns, with their strings in `arena`. */
MUST_CHECK struct error *tracefs_find(const struct tracefs *tracefs, const char *system_pattern,
				      const char *name_pattern, struct arena *arena,
				      struct tracefs_events *found);

/* Where a field lies in the tracepoint's raw data. */
MUST_CHECK struct error *tracefs_field_offset(const struct tracefs *tracefs,
					      const struct tracefs_event *tracepoint,
					      const char *field, size_t *offset);

/* Appends what recording/tracing_data.h reads. */
MUST_CHECK struct error *tracefs_describe(const struct tracefs *tracefs,
					  const struct tracefs_events *tracepoints,
					  struct text *data);
