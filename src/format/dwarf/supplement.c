#include "format/dwarf/supplement.h"

static struct supplement_link read_debug_sup(const struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".debug_sup");
	struct cursor cursor = elf_cursor(file, section ? section->data : (struct bytes){ 0 });

	cursor_take(&cursor, 3); /* the version, and the is_supplementary flag */

	const char *name = cursor_string(&cursor);
	struct cursor id = cursor_split(&cursor, cursor_uleb128(&cursor));

	return (struct supplement_link){ name, build_id_from_bytes(id.next, id.left) };
}

struct supplement_link supplement_link_of(const struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".gnu_debugaltlink");

	if (!section)
		return read_debug_sup(file);

	struct cursor cursor = elf_cursor(file, section->data);
	const char *name = cursor_string(&cursor);

	return (struct supplement_link){ name, build_id_from_bytes(cursor.next, cursor.left) };
}

struct build_id supplement_id(const struct elf_file *supplement)
{
	struct supplement_link own = read_debug_sup(supplement);

	return own.id.size ? own.id : supplement->build_id;
}
