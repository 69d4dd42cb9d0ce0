/* How a program's file fits the recorded maps, and how much of that is left to the samples. */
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
 * Gives the layout the offsets of the file that ran, or empties it if a debug file cannot tell
 * them. Sets the scope of the evidence, or adds a contradiction.
 */
void fit_to_maps(const struct map_fitting *fit);
