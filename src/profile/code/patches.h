/* Finds where a running kernel's code differs from its file, and what the file has there. */
#pragma once

#include "profile/code/annotation.h"
#include "profile/code/targets.h"

/*
 * Sets `original_path`, and `original` and `patch` in each instruction of live code that differs
 * from the file by more than relocations or padding. Without a file it sets nothing.
 */
MUST_CHECK struct error *mark_patches(struct annotation *annotation,
				      struct disassembler *disassembler,
				      struct target_finder *finder);
