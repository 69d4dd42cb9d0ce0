/* The entries of .eh_frame and .debug_frame, which differ only in small ways. */
#pragma once

#include "format/elf/elf_file.h"

/* Bytes of a file, and where they are loaded. */
struct frame_section {
	const struct elf_file *file;
	struct bytes bytes;
	uint64_t address;
	bool is_debug_frame;
};

/* One function's FDE, together with the CIE that it shares with others. */
struct frame_entry {
	struct link_addr start;
	uint64_t size;

	struct cursor common_instructions, instructions;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_register;
	uint8_t pointer_encoding;
	bool has_augmentation_data;
	bool is_signal_frame;
};

/* The offset of the entry after this one, or 0 if the section ends here. */
uint64_t frame_entry_next(const struct frame_section *section, uint64_t offset);
/* Returns false for a CIE, and for an FDE that is damaged. */
bool frame_entry_read(const struct frame_section *section, uint64_t offset,
		      struct frame_entry *entry);

/* `cursor` is within the section. It overruns on an encoding that no linker writes there. */
uint64_t frame_pointer_read(const struct frame_section *section, struct cursor *cursor,
			    uint8_t encoding);
