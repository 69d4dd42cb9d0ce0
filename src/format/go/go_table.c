#include "format/go/go_table.h"

#include "base/limits.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Where a function lists its inlined calls among its optional tables, and among its data. */
#define INLINED_CALL_NUMBERS 2
#define INLINED_CALLS 3

/* The list of functions has the offset of each one's code, and then that of its record. */
#define LISTED_SIZE (2 * sizeof(uint32_t))

static struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
	return offset < bytes.size ? (struct bytes){ bytes.data + offset, bytes.size - offset }
				   : (struct bytes){ 0 };
}

static struct cursor cursor_at(const struct go_table *table, struct bytes bytes, uint64_t offset)
{
	return elf_cursor(table->file, bytes_from(bytes, offset));
}

/* Returns UINT32_MAX, which the format uses for "none", if the number lies outside the bytes. */
static uint32_t u32_at(const struct go_table *table, struct bytes bytes, uint64_t offset)
{
	struct cursor cursor = cursor_at(table, bytes, offset);
	uint32_t value = cursor_u32(&cursor);

	return cursor.overrun ? UINT32_MAX : value;
}

static bool ends_in_nul(struct bytes strings)
{
	return strings.size && !strings.data[strings.size - 1];
}

bool go_table_init(struct go_table *table, const struct elf_file *file, struct bytes whole)
{
	struct bytes *parts[] = { &table->names, &table->unit_files, &table->file_names,
				  &table->value_tables, &table->functions };
	struct cursor header = elf_cursor(file, whole);
	uint32_t magic = cursor_u32(&header);

	*table = (struct go_table){ file, whole, .is_1_20_format = magic == MAGIC_1_20 };
	cursor_u16(&header);
	table->instruction_unit = cursor_u8(&header);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    cursor_u8(&header) != elf_word_size(file))
		return false;
	table->function_count = (uint32_t)elf_read_word(file, &header);
	elf_read_word(file, &header); /* the number of files */
	elf_read_word(file, &header); /* the start of the text, which Go 1.26 leaves out */

	/* Each part ends where the next begins. */
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		*parts[i] = bytes_from(whole, elf_read_word(file, &header));
		if (i && parts[i]->size > parts[i - 1]->size)
			return false;
		if (i)
			parts[i - 1]->size -= parts[i]->size;
	}
	return !header.overrun && table->function_count < table->functions.size / LISTED_SIZE &&
	       ends_in_nul(table->names) && ends_in_nul(table->file_names);
}

static uint32_t start_offset(const struct go_table *table, uint32_t number)
{
	return u32_at(table, table->functions, number * LISTED_SIZE);
}

struct link_addr go_function_start(const struct go_table *table, uint32_t number)
{
	return LINK_ADDR(table->text.value + start_offset(table, number));
}

static struct bytes values_at(const struct go_table *table, uint32_t offset)
{
	return offset ? bytes_from(table->value_tables, offset) : (struct bytes){ 0 };
}

/* Consumes an array of `count` offsets, and returns the one at `index` or UINT32_MAX. */
static uint32_t take_offsets(struct cursor *record, uint32_t count, uint32_t index)
{
	struct cursor offsets = cursor_split(record, (uint64_t)count * sizeof(uint32_t));

	cursor_take_array(&offsets, index, sizeof(uint32_t));

	uint32_t offset = cursor_u32(&offsets);

	return offsets.overrun ? UINT32_MAX : offset;
}

static bool read_function(const struct go_table *table, uint32_t number,
			  struct go_function *function)
{
	uint32_t start = start_offset(table, number), end = start_offset(table, number + 1);
	uint32_t record_at =
		u32_at(table, table->functions, number * LISTED_SIZE + sizeof(uint32_t));
	struct cursor record = cursor_at(table, table->functions, record_at);

	if (cursor_u32(&record) != start || end <= start)
		return false;
	function->start = go_function_start(table, number);
	function->extent = end - start;
	function->name = elf_string_at(table->names, cursor_u32(&record));
	cursor_u64(&record); /* the size of its arguments, and where deferred calls resume */
	function->frame_sizes = values_at(table, cursor_u32(&record));
	function->files = values_at(table, cursor_u32(&record));
	function->lines = values_at(table, cursor_u32(&record));

	uint32_t table_count = cursor_u32(&record);

	function->first_unit_file = cursor_u32(&record);
	if (table->is_1_20_format)
		cursor_u32(&record); /* its first line */
	cursor_u8(&record); /* which special function it is, by numbers that change with Go */
	function->flags = cursor_u8(&record);
	cursor_u8(&record);

	uint8_t data_count = cursor_u8(&record);

	function->inlined_call_numbers =
		values_at(table, take_offsets(&record, table_count, INLINED_CALL_NUMBERS));
	function->inlined_calls = take_offsets(&record, data_count, INLINED_CALLS);
	return !record.overrun;
}

bool go_function_at(const struct go_table *table, struct link_addr address,
		    struct go_function *function)
{
	uint64_t offset = address.value - table->text.value;
	uint32_t low = 0, high = table->function_count;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (start_offset(table, middle) <= offset)
			low = middle;
		else
			high = middle;
	}
	return high && read_function(table, low, function) &&
	       address.value - function->start.value < function->extent;
}

/*
 * A table of values has two numbers for each run: how its value differs from the one before, with
 * the sign in the lowest bit, and its length. After the first run, a difference of 0 ends the
 * table.
 */
static bool next_run(const struct go_table *table, struct cursor *values, struct go_run *run)
{
	uint32_t change = (uint32_t)cursor_uleb128(values);
	uint32_t length = (uint32_t)cursor_uleb128(values) * table->instruction_unit;

	if (!change && run->end)
		return false;
	run->value = (int32_t)((uint32_t)run->value + (change & 1 ? ~(change >> 1) : change >> 1));
	run->end += length;
	return !values->overrun;
}

/* For an offset past the table's last run, the result ends where that run does. */
struct go_run go_run_at(const struct go_table *table, struct bytes values, uint32_t offset)
{
	struct cursor cursor = elf_cursor(table->file, values);
	struct go_run run = { -1, 0 };

	while (next_run(table, &cursor, &run))
		if (offset < run.end)
			return run;
	return (struct go_run){ -1, run.end };
}

/* Returns the function's size without the padding after it, or 0 if that is not known. */
static uint32_t exact_size(const struct go_table *table, const struct go_function *function)
{
	/* Any number of functions may share a table, so only so much of each is read. */
	const size_t most_read = 4 * KIB;
	struct bytes sizes = { function->frame_sizes.data,
			       MIN(function->frame_sizes.size, most_read) };
	struct cursor cursor = elf_cursor(table->file, sizes);
	struct go_run run = { -1, 0 };

	while (next_run(table, &cursor, &run))
		continue;
	return cursor.overrun ? 0 : MIN(run.end, function->extent);
}

/* Go's linker writes each middle dot of a name as a full stop in .symtab. */
static const char *symbol_name(const char *name, struct arena *names)
{
	static const char middle_dot[] = "\u00b7";
	size_t length = strnlen(name, LIMIT_NAME_LENGTH);

	if (!memmem(name, length, middle_dot, strlen(middle_dot)))
		return name;

	char *copy = arena_alloc(names, length + 1);

	for (size_t from = 0, to = 0; copy && from < length; to++) {
		bool is_dot = starts_with(name + from, middle_dot);

		copy[to] = (char)(is_dot ? '.' : name[from]);
		from += is_dot ? strlen(middle_dot) : 1;
	}
	return copy;
}

/* Whether one of the first `count` symbols, which are sorted, has a size and starts there. */
static bool has_symbol(const struct symbol_table *symbols, size_t count, struct link_addr start)
{
	const struct table_symbol *list = symbols->symbols.items;

	for (size_t i = count_keys_up_to(list, count, sizeof(*list), start.value);
	     i && list[i - 1].start.value == start.value; i--)
		if (list[i - 1].has_size)
			return true;
	return false;
}

struct error *go_table_add_symbols(const struct go_table *table, struct symbol_table *symbols,
				   struct arena *names)
{
	size_t known = symbols->symbols.count, name_bytes = 0;
	struct go_function function;

	for (uint32_t i = 0; i < table->function_count; i++) {
		if (has_symbol(symbols, known, go_function_start(table, i)) ||
		    !read_function(table, i, &function) || !*function.name)
			continue;
		/* Functions share no names, so a table whose names add up to more is damaged. */
		name_bytes += strlen(function.name);
		if (name_bytes > table->names.size)
			break;

		uint32_t size = exact_size(table, &function);
		struct table_symbol symbol = {
			.start = function.start,
			.size = size ?: function.extent,
			.name = TRY_ALLOC(symbol_name(function.name, names)),
			.binding = BINDING_GLOBAL,
			.has_size = size,
		};

		TRY(symbol_table_add(symbols, symbol));
	}
	return symbols->symbols.count > known ? symbol_table_finish(symbols) : NULL;
}

struct go_inlined_call {
	uint32_t name;	    /* an offset among the names */
	uint32_t call_site; /* the offset of an instruction that has the call's file and line */
	int32_t caller;	    /* the number of the inlined call that made this one, or -1 */
};

/* A call comes after its caller in the function's list, so following callers always ends. */
static bool read_inlined_call(const struct go_table *table, const struct go_function *function,
			      int32_t number, struct go_inlined_call *call)
{
	uint64_t size = table->is_1_20_format ? 16 : 20, name_at = table->is_1_20_format ? 4 : 12;
	struct cursor record =
		cursor_at(table, table->function_data,
			  function->inlined_calls + (uint64_t)number * size + name_at);

	call->name = cursor_u32(&record);
	call->call_site = cursor_u32(&record);
	if (record.overrun || call->call_site >= function->extent ||
	    call->name >= table->names.size || (call->name && table->names.data[call->name - 1]))
		return false;
	call->caller = go_run_at(table, function->inlined_call_numbers, call->call_site).value;
	return call->caller < number;
}

bool go_function_data_fits(const struct go_table *table)
{
	const unsigned enough = 32;
	unsigned checked = 0, named = 0;
	struct go_function function;
	struct go_inlined_call call;

	for (uint32_t i = 0; i < table->function_count && checked < enough; i++) {
		if (!read_function(table, i, &function) || function.inlined_calls == UINT32_MAX)
			continue;
		if (!read_inlined_call(table, &function, 0, &call))
			return false;
		checked++;
		named += call.name != 0; /* zeros alone would pass */
	}
	return named;
}

static struct source_line line_at(const struct go_table *table, const struct go_function *function,
				  uint32_t offset)
{
	int32_t file = go_run_at(table, function->files, offset).value;
	int32_t line = go_run_at(table, function->lines, offset).value;
	uint64_t number = (uint64_t)function->first_unit_file + (uint32_t)file;
	const char *path = elf_string_at(
		table->file_names, u32_at(table, table->unit_files, number * sizeof(uint32_t)));

	if (file < 0 || line < 0 || !*path)
		return (struct source_line){ function->name };
	return (struct source_line){ function->name, path, (uint32_t)line };
}

struct error *go_table_lines_at(const struct go_table *table, struct link_addr address,
				uint64_t built_by, struct source_lines *lines)
{
	struct go_function function;
	struct go_inlined_call call;

	lines->levels.count = 0;
	if (!go_function_at(table, address, &function))
		return NULL;

	uint32_t offset = (uint32_t)(address.value - function.start.value);
	int32_t number = go_run_at(table, function.inlined_call_numbers, offset).value;
	struct source_line level = line_at(table, &function, offset);

	if (!level.file)
		return NULL;
	level.built_by = built_by;
	for (; number >= 0; number = call.caller) {
		/* Without its calls, an inlined line would pass for one of the outer function. */
		if (lines->levels.count + 1 == LIMIT_INLINE_DEPTH ||
		    !read_inlined_call(table, &function, number, &call)) {
			lines->levels.count = 0;
			return NULL;
		}
		level.function = elf_string_at(table->names, call.name);
		TRY(vec_push(&lines->levels, level));
		level = line_at(table, &function, call.call_site);
	}
	return vec_push(&lines->levels, level);
}
