/* Finds the files that a log's frames may be of: a vmlinux, a module's builds, or a program. */
#pragma once

#include "lookup/kernel_build.h"
#include "lookup/log/log.h"

struct logged_build {
	uint64_t number; /* in the order of their first mention */
	struct object *object;
	struct object *init_code;    /* of a module */
	struct logged_build *kernel; /* of a module or of the kernel itself; else NULL */
	bool is_in_tree;
	bool is_assumed; /* the log names no kernel, so this is the running one */

	/* For a program. `needs_code` is set if only its name ties it to the log. */
	VEC(struct segment) code_segments;
	bool needs_code;

	const char *source_root; /* see source_tree.h */
};

struct build_list {
	VEC(struct logged_build *) list;
	const char *problem; /* why it is empty */
};

/* Set the first five members, of which it owns the catalog, and zero the rest. */
struct build_finder {
	struct search_options search;
	const struct notifier *notifier;
	struct pool *pool;
	const char *const *programs; /* files and folders that the user named; ends with NULL */
	struct catalog *program_catalog;

	struct table kernels, by_object, by_path;
	struct arena arena;
};

/* Replaces `builds`. A frame that could name a module but does not is of the kernel alone. */
MUST_CHECK struct error *builds_of_frame(struct build_finder *finder, const struct log_frame *frame,
					 struct build_list *builds);
void build_finder_free(struct build_finder *finder);

/* Yields the one build that stands for an object. */
MUST_CHECK struct error *build_of_object(struct build_finder *finder, struct object *object,
					 struct logged_build **build);

/* Returns the path of the file in use, or the object's name. It is printable. */
const char *build_name(const struct logged_build *build);

/* Yields why the build has no file that meets `need`, or NULL if it has one. */
MUST_CHECK struct error *build_lack(const struct logged_build *build, enum need need,
				    struct arena *arena, const char **reason);
