#include "format/dwarf/cfi/sframe.h"

#include "base/limits.h"
#include "base/sort.h"
#include "format/dwarf/section.h"
#include "format/elf/plt.h"

#ifndef PT_GNU_SFRAME
#define PT_GNU_SFRAME 0x6474e554
#endif

enum {
	SFRAME_MAGIC = 0xdee2,
	SFRAME_LAST_VERSION = 3,
	SFRAME_PLT_ENTRY_SIZE = 16, /* version 1 does not state the size of a repeated block */

	/* The flags of a header. */
	SFRAME_IS_SORTED = 0x01,
	SFRAME_IS_PC_RELATIVE = 0x04,

	/* The information byte of a function, and the types in version 3's second one. */
	SFRAME_REPEATS = 0x10,
	SFRAME_IS_SIGNAL_FRAME = 0x80,
	SFRAME_TYPE_FLEXIBLE = 1,

	/* The information byte of a row. */
	SFRAME_CFA_IS_FROM_SP = 0x01,

	/* The control word that precedes each offset in a flexible function's row. */
	SFRAME_BASE_IS_REGISTER = 0x01,
	SFRAME_DEREFERENCES = 0x02,
	SFRAME_REGISTER_SHIFT = 3,
};

/* Registers go by their DWARF numbers. */
struct sframe_abi {
	uint8_t id;
	uint8_t stack_pointer, frame_pointer, return_address;
	uint32_t untracked; /* the other callee-saved registers, as a mask */
};

static const struct sframe_abi *sframe_abi_of(enum arch arch)
{
	static const struct sframe_abi arm64 = { 2, 31, 29, 30, 0x3ff << 19 }; /* x19 to x28 */
	static const struct sframe_abi x86_64 = { 3, 7, 6, 16,
						  1 << 3 | 0xf << 12 }; /* rbx, r12-r15 */

	return arch == ARCH_X86_64 ? &x86_64 : arch == ARCH_ARM64 ? &arm64 : NULL;
}

static uint32_t read_unsigned(struct cursor *cursor, uint8_t size)
{
	return size == 1 ? cursor_u8(cursor) : size == 2 ? cursor_u16(cursor) : cursor_u32(cursor);
}

static int32_t read_signed(struct cursor *cursor, uint8_t size)
{
	uint32_t sign = 1U << (8 * size - 1);

	return (int32_t)((read_unsigned(cursor, size) ^ sign) - sign);
}

struct sframe_section {
	struct bytes bytes;
	uint64_t address;
	bool has_segment;
};

static struct sframe_section find_section(const struct elf_file *file)
{
	const struct elf_section *named = elf_file_section(file, ".sframe");
	struct sframe_section section = { 0 };

	vec_for_each(segment, &file->segments)
		if (segment->p_type == PT_GNU_SFRAME)
			section = (struct sframe_section){
				elf_file_bytes(file, segment->p_offset, segment->p_filesz),
				segment->p_vaddr,
				true,
			};
	if (named) {
		section.bytes = named->data;
		section.address = named->header.sh_addr;
	}
	return section;
}

static uint64_t address_of(const struct sframe_section *section, const struct cursor *cursor)
{
	return section->address + ((uintptr_t)cursor->next - (uintptr_t)section->bytes.data);
}

struct sframe_header {
	uint8_t version, flags, abi;
	int8_t fixed_frame_pointer, fixed_return_address;
	struct cursor functions, rows;
};

/* Reads a header, and consumes the functions and rows that belong to it. */
static bool read_header(struct cursor *cursor, struct sframe_header *header)
{
	static const uint8_t function_sizes[SFRAME_LAST_VERSION + 1] = { 0, 17, 20, 16 };
	uint16_t magic = cursor_u16(cursor);

	header->version = cursor_u8(cursor);
	header->flags = cursor_u8(cursor);
	header->abi = cursor_u8(cursor);
	header->fixed_frame_pointer = (int8_t)cursor_u8(cursor);
	header->fixed_return_address = (int8_t)cursor_u8(cursor);
	if (magic != SFRAME_MAGIC || !header->version || header->version > SFRAME_LAST_VERSION)
		return false;

	uint8_t auxiliary_size = cursor_u8(cursor);
	uint64_t functions_size = (uint64_t)cursor_u32(cursor) * function_sizes[header->version];

	cursor_u32(cursor); /* the number of rows */

	uint64_t rows_size = cursor_u32(cursor);
	uint64_t functions_at = cursor_u32(cursor), rows_at = cursor_u32(cursor);

	cursor_take(cursor, auxiliary_size);

	struct cursor functions = *cursor, rows = *cursor;

	cursor_take(&functions, functions_at);
	cursor_take(&rows, rows_at);
	header->functions = cursor_split(&functions, functions_size);
	header->rows = cursor_split(&rows, rows_size);
	cursor_take(cursor, MAX(functions_at + functions_size, rows_at + rows_size));
	return !cursor->overrun;
}

/* Consumes the next of a header's functions, whose start is relative to `base`. */
static bool read_function(struct sframe_header *header, uint64_t base,
			  struct sframe_function *function)
{
	struct cursor *entry = &header->functions, rows = header->rows;
	uint8_t information, type = 0, block_size = 0;

	base += header->version < 3 ? (uint64_t)(int32_t)cursor_u32(entry) : cursor_u64(entry);
	*function = (struct sframe_function){
		.start = LINK_ADDR(base),
		.size = cursor_u32(entry),
		.fixed_frame_pointer = header->fixed_frame_pointer,
		.fixed_return_address = header->fixed_return_address,
	};
	cursor_take(&rows, cursor_u32(entry));
	if (header->version < 3) {
		function->row_count = cursor_u32(entry);
		information = cursor_u8(entry);
		if (header->version == 2) {
			block_size = cursor_u8(entry);
			cursor_u16(entry); /* padding */
		}
	} else {
		function->row_count = cursor_u16(&rows);
		information = cursor_u8(&rows);
		type = cursor_u8(&rows) & 0x1f;
		block_size = cursor_u8(&rows);
		function->is_signal_frame = information & SFRAME_IS_SIGNAL_FRAME;
	}
	if (rows.overrun || (information & 0x0f) > 2 || type > SFRAME_TYPE_FLEXIBLE)
		return false;
	rows.left = MIN(rows.left, (size_t)LIMIT_FRAME_PROGRAM);
	function->rows = rows;
	function->row_start_size = (uint8_t)(1 << (information & 0x0f));
	function->is_flexible = type == SFRAME_TYPE_FLEXIBLE;
	if (information & SFRAME_REPEATS)
		function->block_size = block_size ?: SFRAME_PLT_ENTRY_SIZE;
	return function->size;
}

/*
 * A linker that knows SFrame merges its inputs into one sorted table. Any other only joins them,
 * and then each start stays relative to its own field, whether or not the flag says so.
 */
static bool is_pc_relative(const struct sframe_section *section, const struct sframe_header *header)
{
	return header->flags & SFRAME_IS_PC_RELATIVE ||
	       !(header->flags & SFRAME_IS_SORTED || section->has_segment);
}

struct error *sframe_table_open(const struct elf_file *file, struct sframe_table *table)
{
	const struct sframe_abi *abi = sframe_abi_of(file->arch);
	struct sframe_section section = find_section(file);
	struct cursor cursor = elf_cursor(file, section.bytes);
	struct plt_sections plts = plt_sections_of(file);
	uint64_t lowest_code = lowest_code_address(file);
	struct sframe_header header;
	struct sframe_function function;

	table->arch = file->arch;
	while (abi && read_header(&cursor, &header) && header.abi == abi->id) {
		while (header.functions.left) {
			uint64_t base = is_pc_relative(&section, &header)
						? address_of(&section, &header.functions)
						: section.address;

			/* ld 2.40 misdescribes .plt.sec, and stub_rule_at() knows every PLT. */
			if (read_function(&header, base, &function) &&
			    function.start.value >= lowest_code &&
			    !plt_section_at(&plts, function.start))
				TRY(vec_push(&table->functions, function));
		}
		while (cursor.left && !*cursor.next) /* the padding between joined inputs */
			cursor_u8(&cursor);
	}
	return sort_by_key(table->functions.items, table->functions.count, sizeof(function));
}

void sframe_table_close(struct sframe_table *table)
{
	vec_free(&table->functions);
}

const struct sframe_function *sframe_table_find(const struct sframe_table *table,
						struct link_addr address)
{
	size_t count = count_keys_up_to(table->functions.items, table->functions.count,
					sizeof(struct sframe_function), address.value);
	const struct sframe_function *last = count ? &table->functions.items[count - 1] : NULL;

	return last && address.value - last->start.value < last->size ? last : NULL;
}

/* A frame row entry (FRE). Its words describe the CFA, the return address and the frame pointer. */
struct sframe_row {
	bool is_from_stack_pointer;
	uint8_t word_size;
	struct cursor words;
};

static bool find_row(const struct sframe_function *function, uint64_t offset,
		     struct sframe_row *row)
{
	struct cursor rows = function->rows;
	uint32_t count = 0;

	if (function->block_size)
		offset %= function->block_size;
	for (; count < function->row_count; count++) {
		if (read_unsigned(&rows, function->row_start_size) > offset)
			break;

		uint8_t information = cursor_u8(&rows);

		row->is_from_stack_pointer = information & SFRAME_CFA_IS_FROM_SP;
		row->word_size = (uint8_t)(1 << (information >> 5 & 3));
		row->words =
			cursor_split(&rows, (uint64_t)(information >> 1 & 0x0f) * row->word_size);
		if (rows.overrun || row->word_size > sizeof(uint32_t))
			return false;
	}
	return count;
}

/* A control word of 0 stands alone, and says nothing. */
static struct register_recovery read_flexible(struct sframe_row *row)
{
	uint32_t control = read_unsigned(&row->words, row->word_size);
	struct register_recovery recovery = { 0 };

	if (!control)
		return recovery;
	recovery.offset = read_signed(&row->words, row->word_size);
	if (control & SFRAME_BASE_IS_REGISTER) {
		recovery.kind =
			control & SFRAME_DEREFERENCES ? RECOVER_AT_REGISTER : RECOVER_FROM_REGISTER;
		recovery.source =
			(uint8_t)MIN(control >> SFRAME_REGISTER_SHIFT, (uint32_t)UNWIND_REGISTERS);
	} else {
		recovery.kind = control & SFRAME_DEREFERENCES ? RECOVER_AT_CFA : RECOVER_FROM_CFA;
	}
	return recovery;
}

static struct register_recovery read_cfa(const struct sframe_abi *abi,
					 const struct sframe_function *function,
					 struct sframe_row *row)
{
	if (function->is_flexible)
		return read_flexible(row);
	return (struct register_recovery){
		.kind = RECOVER_FROM_REGISTER,
		.source = row->is_from_stack_pointer ? abi->stack_pointer : abi->frame_pointer,
		.offset = read_signed(&row->words, row->word_size),
	};
}

/* A register with a fixed offset has a word only in a flexible row, which may override it. */
static struct register_recovery read_saved(const struct sframe_function *function,
					   struct sframe_row *row, int8_t fixed_offset)
{
	struct register_recovery recovery = { 0 };
	int32_t offset = (int32_t)fixed_offset;

	if (row->words.left && function->is_flexible)
		recovery = read_flexible(row);
	else if (row->words.left && !offset)
		offset = read_signed(&row->words, row->word_size);
	if (recovery.kind == RECOVER_UNCHANGED && offset)
		recovery = (struct register_recovery){ .kind = RECOVER_AT_CFA, .offset = offset };
	return recovery;
}

bool sframe_rule_at(const struct sframe_table *table, const struct sframe_function *function,
		    struct link_addr address, struct unwind_rule *rule,
		    struct register_recovery saved[UNWIND_REGISTERS])
{
	const struct sframe_abi *abi = sframe_abi_of(table->arch);
	struct register_recovery registers[UNWIND_REGISTERS] = { 0 };
	struct sframe_row row = { 0 };

	if (!find_row(function, address.value - function->start.value, &row))
		return false;
	*rule = (struct unwind_rule){
		.return_register = abi->return_address,
		.is_outermost = !row.words.left,
		.is_signal_frame = function->is_signal_frame,
		.saved = saved,
	};
	if (rule->is_outermost)
		return true;
	rule->cfa = read_cfa(abi, function, &row);
	registers[abi->return_address] = read_saved(function, &row, function->fixed_return_address);
	registers[abi->frame_pointer] = read_saved(function, &row, function->fixed_frame_pointer);
	for (uint32_t left = abi->untracked; left; left &= left - 1)
		registers[__builtin_ctz(left)].kind = RECOVER_UNDEFINED;
	unwind_rule_list_saved(rule, registers, saved);
	return !row.words.overrun &&
	       (rule->cfa.kind == RECOVER_FROM_REGISTER || rule->cfa.kind == RECOVER_AT_REGISTER);
}
