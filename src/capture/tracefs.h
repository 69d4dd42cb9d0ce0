/* Finds tracepoints in tracefs, and builds the tracing data that describes them in a recording. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/vec.h"

/* A zeroed struct is closed. */
struct tracefs {
	char *root;
	int private_mount; /* the descriptor of our own mount, or 0 */
};

/*
 * Finds where tracefs is mounted under `root`. If it is not mounted, a privileged user gets a
 * private mount, which is attached to no directory and ends with the process.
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

/* Appends the tracepoints that match both shell patterns. Their strings live in `arena`. */
MUST_CHECK struct error *tracefs_find(const struct tracefs *tracefs, const char *system_pattern,
				      const char *name_pattern, struct arena *arena,
				      struct tracefs_events *found);

/* Finds the offset of a field in the tracepoint's raw data. */
MUST_CHECK struct error *tracefs_field_offset(const struct tracefs *tracefs,
					      const struct tracefs_event *tracepoint,
					      const char *field, size_t *offset);

/* Appends the declarations of the tracepoint's own fields: "char comm[16]; pid_t pid". */
MUST_CHECK struct error *tracefs_put_fields(const struct tracefs *tracefs,
					    const struct tracefs_event *tracepoint,
					    struct text *text);

/* Appends the tracing data for these tracepoints, which recording/tracing_data.h parses. */
MUST_CHECK struct error *tracefs_describe(const struct tracefs *tracefs,
					  const struct tracefs_events *tracepoints,
					  struct text *data);
