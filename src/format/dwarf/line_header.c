#include "format/dwarf/line_header.h"

#include "format/dwarf/die.h"

/* A DWARF 5 list of directories or files, preceded by the kinds and forms of its fields. */
struct line_entry_list {
	struct cursor fields;
	uint8_t field_count;
	uint64_t left;
};

#define MOST_FIELDS 8

static struct line_entry_list begin_entries(struct cursor *cursor)
{
	struct line_entry_list list = { .field_count = cursor_u8(cursor) };

	list.fields = *cursor;
	for (unsigned i = 0; i < 2U * list.field_count; i++)
		cursor_uleb128(cursor);
	list.left = cursor_uleb128(cursor);
	if (list.field_count > MOST_FIELDS || list.fields.left - cursor->left > 8 * MOST_FIELDS ||
	    list.left > cursor->left)
		cursor_fail(cursor);
	return list;
}

static bool next_entry(const struct dwarf_unit *unit, struct dwarf_encoding encoding,
		       struct cursor *cursor, struct line_entry_list *list,
		       struct source_file *entry)
{
	static const uint8_t no_md5[16]; /* what an assembler writes for a file that has none */
	struct cursor fields = list->fields;

	if (cursor->overrun || !list->left--)
		return false;
	*entry = (struct source_file){ 0 };
	for (unsigned i = 0; i < list->field_count; i++) {
		uint64_t kind = cursor_uleb128(&fields), form = cursor_uleb128(&fields);
		const uint8_t *start = cursor->next;
		struct dwarf_value value = form_read(cursor, encoding, form);

		if (kind == DW_LNCT_path)
			entry->name = unit_string(unit, value);
		else if (kind == DW_LNCT_directory_index && value.class == VALUE_CONSTANT)
			entry->directory = value.number;
		else if (kind == DW_LNCT_MD5 && form == DW_FORM_data16 && !cursor->overrun)
			entry->md5 = memcmp(start, no_md5, sizeof(no_md5)) ? start : NULL;
	}
	return true;
}

static struct error *read_files(const struct dwarf_unit *unit, struct dwarf_encoding encoding,
				struct cursor *cursor, struct line_table *table)
{
	struct line_entry_list list = begin_entries(cursor);
	struct source_file entry;

	while (next_entry(unit, encoding, cursor, &list, &entry))
		TRY(vec_push(&table->directories, entry.name));
	list = begin_entries(cursor);
	while (next_entry(unit, encoding, cursor, &list, &entry))
		TRY(vec_push(&table->files, entry));
	return NULL;
}

/* Reads the directories and files before DWARF 5, when both lists counted from 1. */
static struct error *read_old_files(struct cursor *cursor, struct line_table *table)
{
	const char *name;

	TRY(vec_push(&table->directories, table->unit_directory));
	while (*(name = cursor_string(cursor)))
		TRY(vec_push(&table->directories, name));

	TRY(vec_push(&table->files, (struct source_file){ 0 }));
	while (*(name = cursor_string(cursor))) {
		TRY(vec_push(&table->files, (struct source_file){ name, cursor_uleb128(cursor) }));
		cursor_uleb128(cursor); /* its time */
		cursor_uleb128(cursor); /* its size */
	}
	return NULL;
}

struct error *line_header_read(const struct dwarf_unit *unit, struct line_header *header,
			       struct line_table *table)
{
	struct dwarf_encoding encoding = unit->encoding;
	struct die root;

	*header = (struct line_header){ 0 };
	die_read_root(unit, &root);
	if (!die_has(&root, ATTRIBUTE_LINE_TABLE))
		return NULL;
	table->unit_directory = unit_string(unit, die_value(&root, ATTRIBUTE_DIRECTORY));

	struct cursor section =
		dwarf_cursor(unit->file, DEBUG_LINE, die_constant(&root, ATTRIBUTE_LINE_TABLE));
	struct cursor body = read_unit_body(&section, &encoding.offset_size);
	uint16_t version = cursor_u16(&body);

	if (version < 2 || version > 5 || !dwarf_file_spend(unit->file, body.left))
		return NULL;
	cursor_take(&body, version >= 5 ? 2 : 0); /* the sizes of an address and of a segment */

	struct cursor cursor = cursor_split(&body, read_sized(&body, encoding.offset_size));

	header->instruction_size = cursor_u8(&cursor);
	cursor_take(&cursor, version >= 4); /* VLIW operations */
	header->starts_in_statement = cursor_u8(&cursor);
	header->line_base = (int8_t)cursor_u8(&cursor);
	header->line_range = cursor_u8(&cursor);
	header->opcode_base = cursor_u8(&cursor);
	header->operand_counts = cursor_take(&cursor, header->opcode_base - 1U);
	TRY(version >= 5 ? read_files(unit, encoding, &cursor, table)
			 : read_old_files(&cursor, table));
	if (!cursor.overrun && header->line_range)
		header->program = body;
	return NULL;
}
