#include "format/elf/sdt.h"

#define NOTE_OWNER "stapsdt"

enum {
	NOTE_TYPE = 3,
	NOTE_ALIGNMENT = 4,
};

static struct error *add_marker(const struct elf_file *file, struct cursor *note,
				struct sdt_markers *markers)
{
	const struct elf_section *base = elf_file_section(file, ".stapsdt.base");
	uint64_t address = elf_read_word(file, note), noted_base = elf_read_word(file, note);
	uint64_t semaphore = elf_read_word(file, note);
	/* A tool that moves the sections, as prelink does, leaves the notes as they were. */
	uint64_t shift = base && noted_base ? base->header.sh_addr - noted_base : 0;
	struct sdt_marker marker = { .address = LINK_ADDR(address + shift),
				     .semaphore = LINK_ADDR(semaphore ? semaphore + shift : 0) };

	marker.provider = cursor_string(note);
	marker.name = cursor_string(note);
	/* The linker gives a marker in discarded code the address 0. */
	return note->overrun || !address ? NULL : vec_push(&markers->list, marker);
}

struct error *sdt_markers_read(const struct elf_file *file, struct sdt_markers *markers)
{
	const struct elf_section *section = elf_file_section(file, ".note.stapsdt");
	struct cursor notes = elf_cursor(file, section ? section->data : (struct bytes){ 0 });

	while (notes.left) {
		uint32_t owner_size = cursor_u32(&notes), size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const void *owner = cursor_take(&notes, align_up(owner_size, NOTE_ALIGNMENT));
		struct cursor note = cursor_split(&notes, size);

		if (!notes.overrun && type == NOTE_TYPE && owner_size == sizeof(NOTE_OWNER) &&
		    memcmp(owner, NOTE_OWNER, sizeof(NOTE_OWNER)) == 0)
			TRY(add_marker(file, &note, markers));
		cursor_take(&notes, -size % NOTE_ALIGNMENT);
	}
	return NULL;
}

int sdt_marker_compare(const void *left, const void *right)
{
	const struct sdt_marker *a = left, *b = right;

	return strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name);
}
