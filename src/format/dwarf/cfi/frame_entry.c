#include "format/dwarf/cfi/frame_entry.h"

#include <dwarf.h>

#include "format/dwarf/form.h"

/* A CIE is parsed again for each of its FDEs, so the length of its header is limited. */
#define LONGEST_COMMON_HEADER 64

static uint64_t read_encoded_number(const struct elf_file *file, struct cursor *cursor,
				    uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return elf_read_word(file, cursor);
	case DW_EH_PE_uleb128:
		return cursor_uleb128(cursor);
	case DW_EH_PE_sleb128:
		return (uint64_t)cursor_sleb128(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

static uint64_t offset_of(const struct frame_section *section, const struct cursor *cursor)
{
	return (uintptr_t)cursor->next - (uintptr_t)section->bytes.data;
}

uint64_t frame_pointer_read(const struct frame_section *section, struct cursor *cursor,
			    uint8_t encoding)
{
	uint64_t here = section->address + offset_of(section, cursor);
	uint64_t value = read_encoded_number(section->file, cursor, encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		value += here;
	else if (encoding & 0xf0)
		cursor_fail(cursor);
	return section->file->is_64_bit ? value : (uint32_t)value;
}

/* The fields with which both a CIE and an FDE begin. */
struct entry_start {
	struct cursor rest;
	bool is_common;
	uint64_t common_offset; /* of an FDE's CIE */
};

static struct entry_start read_start(const struct frame_section *section, uint64_t offset)
{
	struct cursor cursor = elf_cursor(section->file, section->bytes);
	uint8_t offset_size;

	cursor_take(&cursor, offset);

	struct entry_start start = { read_unit_body(&cursor, &offset_size) };
	uint64_t here = offset_of(section, &start.rest);
	uint64_t id = read_sized(&start.rest, offset_size);

	if (section->is_debug_frame) {
		start.is_common = id == (offset_size == 8 ? DW_CIE_ID_64 : DW_CIE_ID_32);
		start.common_offset = id;
	} else {
		start.is_common = id == 0;
		start.common_offset = here - id;
	}
	return start;
}

uint64_t frame_entry_next(const struct frame_section *section, uint64_t offset)
{
	struct cursor rest = read_start(section, offset).rest;

	return rest.overrun ? 0 : offset_of(section, &rest) + rest.left;
}

/* Reads a CIE's augmentation data. After the "z", each letter stands for some of it, or none. */
static void read_augmentation(const struct elf_file *file, const char *letters, struct cursor data,
			      struct frame_entry *entry)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			entry->pointer_encoding = cursor_u8(&data);
		else if (*letters == 'L')
			cursor_u8(&data);
		else if (*letters == 'P')
			read_encoded_number(file, &data, cursor_u8(&data));
	}
}

static bool read_common(const struct frame_section *section, uint64_t offset,
			struct frame_entry *entry)
{
	struct entry_start start = read_start(section, offset);
	struct cursor header = start.rest;

	header.left = MIN(header.left, (size_t)LONGEST_COMMON_HEADER);

	uint8_t version = cursor_u8(&header);
	const char *augmentation = cursor_string(&header);

	cursor_take(&header, version >= 4 ? 2 : 0); /* the sizes of an address and of a segment */
	entry->code_alignment = cursor_uleb128(&header);
	entry->data_alignment = cursor_sleb128(&header);
	entry->return_register = version == 1 ? cursor_u8(&header) : cursor_uleb128(&header);
	entry->is_signal_frame = strchr(augmentation, 'S');
	entry->has_augmentation_data = *augmentation == 'z';
	if (entry->has_augmentation_data)
		read_augmentation(section->file, augmentation,
				  cursor_split(&header, cursor_uleb128(&header)), entry);
	else if (*augmentation && !streq(augmentation, "S"))
		return false;

	cursor_take(&start.rest, offset_of(section, &header) - offset_of(section, &start.rest));
	entry->common_instructions = start.rest;
	return start.is_common && !header.overrun && version >= 1 && version <= 4;
}

bool frame_entry_read(const struct frame_section *section, uint64_t offset,
		      struct frame_entry *entry)
{
	struct entry_start start = read_start(section, offset);
	struct cursor *rest = &start.rest;

	*entry = (struct frame_entry){ 0 };
	if (start.is_common || !read_common(section, start.common_offset, entry))
		return false;
	entry->start = LINK_ADDR(frame_pointer_read(section, rest, entry->pointer_encoding));
	entry->size = read_encoded_number(section->file, rest, entry->pointer_encoding);
	if (entry->has_augmentation_data)
		cursor_take(rest, cursor_uleb128(rest));
	entry->instructions = *rest;
	return !rest->overrun;
}
