#include "format/dwarf/cfi/frame_table.h"

#include <dwarf.h>

#include "base/sort.h"

/* A row of .eh_frame_hdr: a function's address and its entry's, both relative to the header. */
#define LINKED_ROW_SIZE 8

/* Returns the file's bytes from an address to the end of its segment. */
static struct frame_section bytes_loaded_at(const struct elf_file *file, uint64_t address)
{
	vec_for_each(segment, &file->segments) {
		uint64_t into = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && into < segment->p_filesz)
			return (struct frame_section){
				file,
				elf_file_bytes(file, segment->p_offset + into,
					       segment->p_filesz - into),
				address,
			};
	}
	return (struct frame_section){ file };
}

/* Reads .eh_frame_hdr, which also locates .eh_frame in a file without section headers. */
static void read_linked_index(const struct frame_section *header, struct frame_table *table)
{
	struct cursor cursor = elf_cursor(header->file, header->bytes);
	uint8_t version = cursor_u8(&cursor), address_encoding = cursor_u8(&cursor);
	uint8_t count_encoding = cursor_u8(&cursor), row_encoding = cursor_u8(&cursor);
	uint64_t address = frame_pointer_read(header, &cursor, address_encoding);

	if (version != 1 || cursor.overrun)
		return;
	if (!table->section.bytes.size)
		table->section = bytes_loaded_at(header->file, address);

	uint64_t count = frame_pointer_read(header, &cursor, count_encoding);
	const uint8_t *rows = cursor_take_array(&cursor, count, LINKED_ROW_SIZE);

	if (!cursor.overrun && row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
		table->linked_index = (struct bytes){ rows, count * LINKED_ROW_SIZE };
		table->linked_index_base = header->address;
	}
}

static struct error *build_index(struct frame_table *table)
{
	uint64_t lowest_code = lowest_code_address(table->section.file);
	struct frame_entry entry;

	for (uint64_t offset = 0, next; (next = frame_entry_next(&table->section, offset));
	     offset = next)
		if (frame_entry_read(&table->section, offset, &entry) && entry.size &&
		    entry.start.value >= lowest_code)
			TRY(vec_push(&table->index, (struct indexed_entry){ entry.start, offset }));
	return sort_by_key(table->index.items, table->index.count, sizeof(struct indexed_entry));
}

struct error *frame_table_open_eh_frame(const struct elf_file *file, struct frame_table *table)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame");

	table->section.file = file;
	if (section)
		table->section =
			(struct frame_section){ file, section->data, section->header.sh_addr };
	vec_for_each(segment, &file->segments) {
		if (segment->p_type == PT_GNU_EH_FRAME) {
			struct frame_section header = bytes_loaded_at(file, segment->p_vaddr);

			read_linked_index(&header, table);
			break;
		}
	}
	return table->linked_index.size ? NULL : build_index(table);
}

struct error *frame_table_open_debug_frame(const struct elf_file *file, struct frame_table *table)
{
	TRY(debug_section_load(file, ".debug_frame", NULL, &table->storage));
	table->section = (struct frame_section){
		.file = file,
		.bytes = table->storage.bytes,
		.is_debug_frame = true,
	};
	return build_index(table);
}

void frame_table_close(struct frame_table *table)
{
	debug_section_free(&table->storage);
	vec_free(&table->index);
}

static struct indexed_entry linked_row(const struct frame_table *table, size_t number)
{
	struct cursor row = elf_cursor(table->section.file, table->linked_index);

	cursor_take_array(&row, number, LINKED_ROW_SIZE);

	uint64_t start = table->linked_index_base + (uint64_t)(int32_t)cursor_u32(&row);
	uint64_t entry = table->linked_index_base + (uint64_t)(int32_t)cursor_u32(&row);

	return (struct indexed_entry){ LINK_ADDR(start), entry - table->section.address };
}

/* Finds the offset of the last entry that starts at or before the address. False if none does. */
static bool search(const struct frame_table *table, struct link_addr address, uint64_t *offset)
{
	size_t low = 0, high = table->linked_index.size / LINKED_ROW_SIZE;

	if (!high) {
		low = count_keys_up_to(table->index.items, table->index.count,
				       sizeof(struct indexed_entry), address.value);
		*offset = low ? table->index.items[low - 1].offset : 0;
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct indexed_entry row = linked_row(table, middle);

		if (row.start.value <= address.value) {
			*offset = row.offset;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return low;
}

bool frame_table_find(const struct frame_table *table, struct link_addr address,
		      struct frame_entry *entry)
{
	uint64_t offset = 0;

	return search(table, address, &offset) &&
	       frame_entry_read(&table->section, offset, entry) &&
	       address.value - entry->start.value < entry->size;
}

bool frame_table_is_uniform(const struct frame_table *table, struct link_span span)
{
	uint64_t at_first = 0, at_last = 0;

	return search(table, span.first, &at_first) && search(table, span.last, &at_last) &&
	       at_first == at_last;
}
