/* Checks a program's file against the recorded maps, and decides how many samples must test it. */
#pragma once

#include "format/elf/elf_layout.h"
#include "object/object.h"

struct map_fitting {
	const struct object *object;
	const struct elf_file *elf;
	bool is_recorded_file; /* the very inode that was mapped */
	struct elf_layout *layout;
	struct source_evidence *evidence;
};

/*
 * Shifts the layout to the offsets of the file that ran, or empties it if a debug file cannot tell
 * them. Sets the evidence's `scope`, or its `contradiction` if the file does not fit.
 */
void fit_to_maps(const struct map_fitting *fit);
