#include "format/dwarf/line_table.h"

#include <limits.h>

#include "format/dwarf/line_header.h"

enum {
	NO_FILE = (1 << 20) - 1,
	LAST_COLUMN = (1 << 12) - 1,
};

/* DWARF's line-number state machine. */
struct line_machine {
	struct line_table *table;
	uint64_t lowest_code;
	uint64_t address, file, column;
	uint32_t line;
	bool is_statement, starts_in_statement;
	size_t first_row; /* of this sequence */
};

static void begin_sequence(struct line_machine *machine)
{
	machine->address = machine->column = 0;
	machine->file = machine->line = 1;
	machine->is_statement = machine->starts_in_statement;
	machine->first_row = machine->table->rows.count;
}

/* Adds a row, replacing an earlier one at its address. A row that goes backwards is dropped. */
static inline struct error *add_row(struct line_machine *machine)
{
	struct line_table *table = machine->table;
	struct line_row row = {
		.address = machine->address,
		.line = machine->line,
		.file = MIN(machine->file, (uint64_t)NO_FILE) & NO_FILE,
		.column = (machine->column <= LAST_COLUMN ? machine->column : 0) & LAST_COLUMN,
	};

	if (unlikely(table->has_only_statements)) {
		table->has_other_rows |= !machine->is_statement;
		return machine->is_statement ? vec_push(&table->rows, row) : NULL;
	}
	if (table->rows.count == machine->first_row ||
	    row.address > vec_last(&table->rows)->address)
		return vec_push(&table->rows, row);
	if (row.address == vec_last(&table->rows)->address)
		*vec_last(&table->rows) = row;
	return NULL;
}

static struct error *end_sequence(struct line_machine *machine)
{
	struct line_table *table = machine->table;
	size_t first = machine->first_row, count = table->rows.count - first;
	uint64_t start = count ? table->rows.items[first].address : UINT64_MAX;

	if (start >= machine->lowest_code && start < machine->address)
		TRY(vec_push(&table->sequences, (struct line_sequence){ .start = start,
									.end = machine->address,
									.first_row = first,
									.row_count = count }));
	else
		table->rows.count = first;
	begin_sequence(machine);
	return NULL;
}

static struct error *run_extended_opcode(struct line_machine *machine, struct cursor operands)
{
	uint8_t opcode = cursor_u8(&operands);

	if (opcode == DW_LNE_set_address)
		machine->address = read_sized(&operands, operands.left == 4 ? 4 : 8);
	return opcode == DW_LNE_end_sequence ? end_sequence(machine) : NULL;
}

static inline struct error *run_standard_opcode(struct line_machine *machine,
						struct line_header *header, uint8_t opcode)
{
	struct cursor *program = &header->program;

	switch (opcode) {
	case 0:
		return run_extended_opcode(machine, cursor_split(program, cursor_uleb128(program)));
	case DW_LNS_copy:
		return add_row(machine);
	case DW_LNS_advance_pc:
		machine->address += cursor_uleb128(program) * header->instruction_size;
		break;
	case DW_LNS_const_add_pc:
		machine->address += (UINT8_MAX - (unsigned)header->opcode_base) /
				    header->line_range * header->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		machine->address += cursor_u16(program);
		break;
	case DW_LNS_advance_line:
		machine->line += (uint32_t)cursor_sleb128(program);
		break;
	case DW_LNS_set_file:
		machine->file = cursor_uleb128(program);
		break;
	case DW_LNS_set_column:
		machine->column = cursor_uleb128(program);
		break;
	case DW_LNS_negate_stmt:
		machine->is_statement = !machine->is_statement;
		break;
	default:
		for (unsigned i = 0; i < header->operand_counts[opcode - 1] && program->left; i++)
			cursor_uleb128(program);
	}
	return NULL;
}

static struct error *run_program(struct line_machine *machine, struct line_header header)
{
	machine->starts_in_statement = header.starts_in_statement;
	begin_sequence(machine);
	while (header.program.left) {
		uint8_t opcode = cursor_u8(&header.program);

		if (opcode < header.opcode_base) {
			TRY(run_standard_opcode(machine, &header, opcode));
			continue;
		}

		unsigned steps = (unsigned)opcode - header.opcode_base;

		machine->address += steps / header.line_range * header.instruction_size;
		machine->line += (uint32_t)header.line_base + steps % header.line_range;
		TRY(add_row(machine));
	}
	return NULL;
}

struct error *line_table_read(const struct dwarf_unit *unit, uint64_t lowest_code,
			      struct line_table *table)
{
	struct line_machine machine = { table, lowest_code };
	struct line_header header;

	TRY(line_header_read(unit, &header, table));
	TRY(run_program(&machine, header));
	return sort_by_key(table->sequences.items, table->sequences.count,
			   sizeof(struct line_sequence));
}

void line_table_free(struct line_table *table)
{
	vec_free(&table->directories);
	vec_free(&table->files);
	vec_free(&table->rows);
	vec_free(&table->sequences);
	arena_free(&table->paths);
}

size_t line_table_memory(const struct line_table *table)
{
	return vec_bytes(&table->directories) + vec_bytes(&table->files) + vec_bytes(&table->rows) +
	       vec_bytes(&table->sequences) + arena_bytes(&table->paths);
}

const struct line_sequence *line_table_sequence_at(const struct line_table *table,
						   struct link_addr address)
{
	size_t count = count_keys_up_to(table->sequences.items, table->sequences.count,
					sizeof(struct line_sequence), address.value);

	if (!count || address.value >= table->sequences.items[count - 1].end)
		return NULL;
	return &table->sequences.items[count - 1];
}

const struct line_row *line_sequence_row_at(const struct line_table *table,
					    const struct line_sequence *sequence,
					    struct link_addr address)
{
	if (!sequence || address.value < sequence->start)
		return NULL;

	const struct line_row *rows = &table->rows.items[sequence->first_row];

	return &rows[count_keys_up_to(rows, sequence->row_count, sizeof(*rows), address.value) - 1];
}

const uint8_t *line_table_md5(const struct line_table *table, uint64_t file)
{
	return file < MIN(table->files.count, (size_t)NO_FILE) ? table->files.items[file].md5
							       : NULL;
}

/* Appends a part to a path. An absolute part replaces everything before it. */
static void append_path(struct text *path, const char *part)
{
	if (!part || !*part)
		return;
	if (*part == '/')
		path->size = 0;
	else if (path->size && path->data[path->size - 1] != '/')
		text_put_char(path, '/');
	text_put(path, part, strnlen(part, PATH_MAX));
}

static struct error *join_path(struct line_table *table, struct source_file *file)
{
	AUTO(text_free) struct text path = { 0 };

	if (file->directory)
		append_path(&path, table->unit_directory);
	if (file->directory < table->directories.count)
		append_path(&path, table->directories.items[file->directory]);
	append_path(&path, file->name);
	TRY(text_error(&path));

	LOCK(&table->lock);
	if (!file->path)
		file->path = TRY_ALLOC(arena_string(&table->paths, path.data, path.size));
	return NULL;
}

struct error *line_table_path(struct line_table *table, uint64_t number, const char **path)
{
	bool exists = number < MIN(table->files.count, (size_t)NO_FILE);
	struct source_file *file = exists ? &table->files.items[number] : NULL;

	if (file && file->name && !file->path)
		TRY(join_path(table, file));
	*path = file ? file->path : NULL;
	return NULL;
}
