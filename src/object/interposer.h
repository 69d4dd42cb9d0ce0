/*
 * An interposer stands between all objects of a catalog and whoever queries them. It lets a higher
 * layer watch every answer, or give the answers itself, without the layers in between knowing.
 *
 * A wrapper passes each query on to the object's `own_ops`. A substitute passes on nothing: its
 * operations become the object's own, with their state, and no file is searched for or judged.
 *
 * An interposer must outlive its catalogs, and is called from every thread that queries an object.
 */
#pragma once

#include "object/object.h"

struct kernel_layout;

struct source_text {
	const char *line;     /* NULL if the line is missing */
	const char *withheld; /* why a file that was found is not shown, or NULL */
};

struct interposer {
	const struct object_ops *ops;
	bool is_substitute;

	/* A substitute says which kernels there were, for a recording that has no maps of them. */
	bool (*has_kernel)(const struct interposer *self, int32_t guest_pid);
	struct error *(*read_layout)(const struct interposer *self, int32_t guest_pid,
				     struct kernel_layout *layout);
	/*
	 * A substitute may have the text of a line that the object gave, and then no source file is
	 * read. The strings live as long as the object, and `withheld` is printable.
	 */
	struct source_text (*source_text)(struct object *object, const struct source_line *line);

	/* A wrapper is shown the outcome of each search for a line's text. */
	struct error *(*note_source_text)(struct object *object, const struct source_line *line,
					  const struct source_text *text);
};
