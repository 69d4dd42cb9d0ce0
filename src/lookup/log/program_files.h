/* Finds the programs and libraries that a log names, often by no more than a base name. */
#pragma once

#include "lookup/log/builds.h"

MUST_CHECK struct error *program_files_find(struct build_finder *finder,
					    const struct log_frame *frame,
					    struct build_list *builds);

/* Finds the link address of a FORM_SEGFAULT frame. Returns false if no segment fits its map. */
bool segfault_link_address(const struct logged_build *build, const struct log_frame *frame,
			   uint64_t *address);
