#include "object/dwarf/extents.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/sort.h"

/* libdw splits the section into entries, but leaves the pointers in them encoded. */

/* Bytes of the file, and where they are loaded. */
struct loaded_bytes {
	const struct elf_file *file;
	struct bytes bytes;
	uint64_t address;
};

/* A common information entry, as far as the functions that refer to it need it. */
struct common_entry {
	uint64_t offset;
	uint8_t encoding;
};

static uint64_t read_encoded_number(const struct elf_file *file, struct cursor *cursor,
				    uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return file->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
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
		cursor_take(cursor, UINT64_MAX);
		return 0;
	}
}

static uint64_t read_encoded_pointer(const struct loaded_bytes *section, struct cursor *cursor,
				     uint8_t encoding)
{
	uint64_t here = section->address + (uint64_t)(cursor->next - section->bytes.data);
	uint64_t value = read_encoded_number(section->file, cursor, encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		value += here;
	else if (encoding & 0xf0)
		cursor_take(cursor, UINT64_MAX);
	return section->file->is_64_bit ? value : (uint32_t)value;
}

/* From an address to the end of its segment. */
static struct loaded_bytes bytes_loaded_at(const struct elf_file *file, uint64_t address)
{
	vec_for_each(segment, &file->segments) {
		struct cursor image = cursor_over(file->image.data, file->image.size, false);

		if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_filesz)
			continue;
		cursor_take(&image, segment->p_offset);

		struct cursor loaded = cursor_split(&image, segment->p_filesz);

		cursor_take(&loaded, address - segment->p_vaddr);
		return (struct loaded_bytes){ file, { loaded.next, loaded.left }, address };
	}
	return (struct loaded_bytes){ file };
}

/* Without section headers, .eh_frame_hdr leads to it. */
static struct loaded_bytes find_eh_frame(const struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame");

	if (section)
		return (struct loaded_bytes){ file, section->data, section->header.sh_addr };
	vec_for_each(segment, &file->segments) {
		if (segment->p_type != PT_GNU_EH_FRAME)
			continue;

		struct loaded_bytes header = bytes_loaded_at(file, segment->p_vaddr);
		struct cursor cursor =
			cursor_over(header.bytes.data, header.bytes.size, file->is_swapped);
		uint8_t version = cursor_u8(&cursor), encoding = cursor_u8(&cursor);

		cursor_take(&cursor, 2); /* the encodings of the search table */

		uint64_t address = read_encoded_pointer(&header, &cursor, encoding);

		if (version == 1 && !cursor.overrun)
			return bytes_loaded_at(file, address);
		break;
	}
	return (struct loaded_bytes){ file };
}

/* Each letter of the augmentation stands for some of its data; R is the one we want. */
static uint8_t pointer_encoding(const struct elf_file *file, const Dwarf_CIE *entry)
{
	struct cursor data = cursor_over(entry->augmentation_data, entry->augmentation_data_size,
					 file->is_swapped);

	for (const char *letter = entry->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data);
		if (*letter == 'L')
			cursor_u8(&data);
		else if (*letter == 'P')
			read_encoded_number(file, &data, cursor_u8(&data));
	}
	return DW_EH_PE_absptr;
}

static struct error *add_function(const struct loaded_bytes *section, const Dwarf_FDE *entry,
				  uint8_t encoding, struct extents *extents)
{
	struct cursor cursor = cursor_over(entry->start, (size_t)(entry->end - entry->start),
					   section->file->is_swapped);
	uint64_t start = read_encoded_pointer(section, &cursor, encoding);
	uint64_t size = read_encoded_number(section->file, &cursor, encoding);

	if (cursor.overrun || !size || entry->end < entry->start)
		return NULL;
	return vec_push(&extents->list, (struct extent){ LINK_ADDR(start), size });
}

struct error *extents_read(const struct elf_file *file, struct extents *extents)
{
	struct loaded_bytes section = find_eh_frame(file);
	Elf_Data data = { .d_buf = (void *)section.bytes.data, .d_size = section.bytes.size };
	AUTO(vec_free) VEC(struct common_entry) common = { 0 };
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0, next;
	     dwarf_next_cfi(file->header.e_ident, &data, true, offset, &next, &entry) == 0 &&
	     next > offset;
	     offset = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			struct common_entry found = { offset, pointer_encoding(file, &entry.cie) };

			TRY(vec_push(&common, found));
			continue;
		}

		size_t count = count_keys_up_to(common.items, common.count, sizeof(*common.items),
						entry.fde.CIE_pointer);

		if (count && common.items[count - 1].offset == entry.fde.CIE_pointer)
			TRY(add_function(&section, &entry.fde, common.items[count - 1].encoding,
					 extents));
	}
	return sort_by_key(extents->list.items, extents->list.count, sizeof(struct extent));
}

const struct extent *extents_find(const struct extents *extents, struct link_addr address)
{
	size_t count = count_keys_up_to(extents->list.items, extents->list.count,
					sizeof(struct extent), address.value);
	const struct extent *extent = count ? &extents->list.items[count - 1] : NULL;

	return extent && address.value - extent->start.value < extent->size ? extent : NULL;
}

void extents_free(struct extents *extents)
{
	vec_free(&extents->list);
}
