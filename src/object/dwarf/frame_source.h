/* One section of call frame information, opened with libdw. One thread at a time. */
#pragma once

#include <elfutils/libdw.h>

#include "object/elf/elf_file.h"

/* A zeroed one is closed. */
struct frame_source {
	Dwarf_CFI *cfi; /* NULL if the file has no such section that can be read */
	Elf *elf;
	Dwarf *dwarf;
	struct text image;
};

void frame_source_open_eh_frame(const struct elf_file *file, struct frame_source *source);
MUST_CHECK struct error *frame_source_open_debug_frame(const struct elf_file *file,
						       struct frame_source *source);
void frame_source_close(struct frame_source *source);
