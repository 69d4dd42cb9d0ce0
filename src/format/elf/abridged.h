/*
 * An abridged copy of a program or a debug file has what names and unwinding need, and no code,
 * data or DWARF lines. It keeps the original's program headers and section numbers, so offsets mean
 * the same, though its own bytes are not at those offsets.
 */
#pragma once

#include "format/elf/elf_file.h"

/* The section type that a copy gives to a loaded section whose bytes it leaves out. */
#define SHT_OMITTED (SHT_LOUSER + 0x70736d)

static inline bool elf_file_is_abridged(const struct elf_file *file)
{
	return elf_file_section_of_type(file, SHT_OMITTED);
}

/* Appends an abridged copy. The file must be in this machine's byte order and have sections. */
MUST_CHECK struct error *elf_file_abridge(const struct elf_file *file, struct text *copy);
