#include "format/go/go_module.h"

/* The words of the runtime's `moduledata`, by number. Six slices follow the first. */
enum go_module_word {
	MODULE_HEADER = 0,
	MODULE_FIRST_SLICE = 1,
	MODULE_FUNCTIONS = 13,
	MODULE_FUNCTIONS_SIZE = 14,
	MODULE_LAST_SLICE = 16,
	MODULE_LOWEST_PC = 20,
	MODULE_HIGHEST_PC = 21,
	MODULE_TEXT = 22,
	/* `gofunc` is here in Go 1.18. Later versions add members before it, and do not say so. */
	MODULE_FUNCTION_DATA = 38,
	MODULE_WORDS = 52,
};

/* Each candidate costs a pass over the relocations. */
#define MOST_CANDIDATES 16

struct go_module {
	uint64_t words[MODULE_WORDS];
};

struct go_module_search {
	const struct elf_file *file;
	struct go_table *table;
	unsigned candidates;
	bool is_found;
};

/* The module data has a section of its own since Go 1.26. */
static const struct elf_section *module_section(const struct elf_file *file)
{
	return elf_file_section(file, ".go.module") ?: elf_file_section(file, ".noptrdata");
}

/* Some files have no section headers, and llvm-strip garbles the names in those of Go 1.20. */
static bool has_section_names(const struct elf_file *file)
{
	return elf_file_section(file, ".shstrtab");
}

bool go_table_may_be_in(const struct elf_file *file)
{
	const struct elf_section *section = module_section(file);

	return (section && section->data.size) || !has_section_names(file) ||
	       elf_file_section_of_type(file, SHT_GO_TABLE);
}

/* Returns the bytes from a link address to the end of its section, or else of its segment. */
static struct bytes bytes_at(const struct elf_file *file, uint64_t address)
{
	vec_for_each(section, &file->sections) {
		uint64_t into = address - section->header.sh_addr;

		if (section->header.sh_flags & SHF_ALLOC && into < section->data.size)
			return (struct bytes){ section->data.data + into,
					       section->data.size - into };
	}
	vec_for_each(segment, &file->segments) {
		uint64_t into = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && into < segment->p_filesz)
			return elf_file_bytes(file, segment->p_offset + into,
					      segment->p_filesz - into);
	}
	return (struct bytes){ 0 };
}

/* A slice is a pointer, a length and a capacity. Only the pointer may await a relocation. */
static bool has_module_shape(const struct elf_file *file, struct cursor data)
{
	elf_read_word(file, &data);
	for (unsigned word = MODULE_FIRST_SLICE; word <= MODULE_LAST_SLICE; word += 3) {
		uint64_t pointer = elf_read_word(file, &data), length = elf_read_word(file, &data);

		if (!length || length == pointer || length >= file->image.size ||
		    elf_read_word(file, &data) != length)
			return false;
	}
	return true;
}

/* Linkers such as lld leave a pointer of a position-independent file only in its relocation. */
static void relocate(const struct elf_file *file, uint64_t address, struct go_module *module)
{
	const struct elf_section *section =
		elf_file_section(file, ".rela.dyn") ?: elf_file_section(file, ".rela");
	size_t count = section ? elf_relocation_count(file, section) : 0;

	for (size_t i = 0; i < count; i++) {
		struct elf_relocation relocation = elf_relocation_at(file, section, i);
		uint64_t word = (relocation.offset - address) / elf_word_size(file);

		if (word < MODULE_WORDS && !relocation.symbol)
			module->words[word] = (uint64_t)relocation.addend;
	}
}

static bool use_module(const struct elf_file *file, const struct go_module *module,
		       struct go_table *table)
{
	const uint64_t *words = module->words;
	struct bytes whole = bytes_at(file, words[MODULE_HEADER]);

	whole.size = MIN(whole.size, words[MODULE_FUNCTIONS] + words[MODULE_FUNCTIONS_SIZE] -
					     words[MODULE_HEADER]);
	if (!go_table_init(table, file, whole))
		return false;
	table->text = LINK_ADDR(words[MODULE_TEXT]);
	/* The ends differ if the system's linker put stubs of its own amid the Go code. */
	if (go_function_start(table, 0).value != words[MODULE_LOWEST_PC] ||
	    go_function_start(table, table->function_count).value != words[MODULE_HIGHEST_PC])
		return false;
	for (unsigned word = MODULE_FUNCTION_DATA; word < MODULE_WORDS; word++) {
		table->function_data = bytes_at(file, words[word]);
		if (go_function_data_fits(table))
			return true;
	}
	table->function_data = (struct bytes){ 0 };
	return true;
}

static void search_data(struct go_module_search *search, struct bytes data, uint64_t address)
{
	const struct elf_file *file = search->file;
	struct cursor rest = elf_cursor(file, data);

	for (; rest.left && !search->is_found && search->candidates < MOST_CANDIDATES;
	     elf_read_word(file, &rest)) {
		struct cursor words = rest;
		struct go_module module;

		if (!has_module_shape(file, rest))
			continue;
		for (size_t i = 0; i < MODULE_WORDS; i++)
			module.words[i] = elf_read_word(file, &words);
		if (!module.words[MODULE_HEADER])
			relocate(file, address + data.size - rest.left, &module);
		search->candidates++;
		search->is_found = use_module(file, &module, search->table);
	}
}

static bool search_file(const struct elf_file *file, struct go_table *table)
{
	const struct elf_section *section = module_section(file);
	struct go_module_search search = { file, table };
	size_t unsearched = file->image.size; /* segments could overlap */

	if (section && has_section_names(file)) {
		search_data(&search, section->data, section->header.sh_addr);
		return search.is_found;
	}
	vec_for_each(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W) ||
		    segment->p_filesz > unsearched)
			continue;
		unsearched -= segment->p_filesz;
		search_data(&search, elf_file_bytes(file, segment->p_offset, segment->p_filesz),
			    segment->p_vaddr);
	}
	return search.is_found;
}

void go_table_put_copy(struct text *copy, const struct go_table *table)
{
	const uint64_t head[] = { table->text.value, table->whole.size };

	text_put(copy, head, sizeof(head));
	text_put(copy, table->whole.data, table->whole.size);
	text_put(copy, table->function_data.data, table->function_data.size);
}

static bool read_copy(const struct elf_file *file, struct bytes copy, struct go_table *table)
{
	struct cursor cursor = elf_cursor(file, copy);
	struct link_addr text = LINK_ADDR(cursor_u64(&cursor));
	struct cursor whole = cursor_split(&cursor, cursor_u64(&cursor));

	if (!go_table_init(table, file, (struct bytes){ whole.next, whole.left }))
		return false;
	table->text = text;
	table->function_data = (struct bytes){ cursor.next, cursor.left };
	return true;
}

bool go_table_find(const struct elf_file *file, struct go_table *table)
{
	const struct elf_section *copy = elf_file_section_of_type(file, SHT_GO_TABLE);

	return go_table_may_be_in(file) &&
	       (copy ? read_copy(file, copy->data, table) : search_file(file, table));
}
