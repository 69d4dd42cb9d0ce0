/* Decodes the FDEs and CIEs of .eh_frame and .debug_frame, which differ only in small ways. */
#pragma once

#include "format/elf/elf_file.h"

/* A section of call frame information, and the address at which it is loaded. */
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

/* Returns the offset of the entry after the one at `offset`, or 0 if the section ends there. */
uint64_t frame_entry_next(const struct frame_section *section, uint64_t offset);
/* Reads the FDE at `offset`. Returns false for a CIE, and for an FDE that is damaged. */
bool frame_entry_read(const struct frame_section *section, uint64_t offset,
		      struct frame_entry *entry);

/* Reads an encoded pointer in the section. An encoding that no linker writes fails the cursor. */
uint64_t frame_pointer_read(const struct frame_section *section, struct cursor *cursor,
			    uint8_t encoding);
