/* Reads the statically defined tracing (SDT) markers that <sys/sdt.h> notes in a program. */
#pragma once

#include "format/elf/elf_file.h"

struct sdt_marker {
	const char *provider, *name; /* in the file's image */
	struct link_addr address;    /* of its nop */
	struct link_addr semaphore; /* the counter that the program tests first; 0 if it has none */
};

struct sdt_markers {
	VEC(struct sdt_marker) list;
};

/* Adds a marker for each site. A damaged note ends the list, and is no error. */
MUST_CHECK struct error *sdt_markers_read(const struct elf_file *file, struct sdt_markers *markers);

/* Orders markers by provider and name, for qsort(). The sites of one marker compare equal. */
int sdt_marker_compare(const void *left, const void *right);
