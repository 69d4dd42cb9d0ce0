#include "format/elf/debug_link.h"

struct debug_link debug_link_of(const struct elf_file *program)
{
	const struct elf_section *section =
		program ? elf_file_section(program, ".gnu_debuglink") : NULL;

	if (!section)
		return (struct debug_link){ 0 };

	struct cursor cursor = elf_cursor(program, section->data);
	struct debug_link link = { cursor_string(&cursor) };
	size_t name_size = strlen(link.name) + 1;

	cursor_take(&cursor, align_up(name_size, sizeof(link.crc)) - name_size);
	link.crc = cursor_u32(&cursor);
	return cursor.overrun || !*link.name ? (struct debug_link){ 0 } : link;
}
