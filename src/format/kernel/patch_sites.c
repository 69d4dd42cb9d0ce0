#include "format/kernel/patch_sites.h"

#include "base/sort.h"
#include "disasm/encoding.h"
#include "format/kernel/kernel_elf.h"
#include "format/kernel/module_relocate.h"

enum {
	LONGEST_SITE = UINT8_MAX,
	MOST_OVERLAPPING_SITES = 256,
	STATIC_CALL_TRAMPOLINE_SIZE = 8,
};

/* One form of table. Each entry begins with its site: an address, or a distance from itself. */
struct site_table {
	enum patch_kind kind;
	const char *section; /* a trailing _ stands for any ending */
	const char *start,
		*stop;	/* the symbols around it, if vmlinux keeps it in another section */
	enum arch arch; /* ARCH_UNKNOWN for any */
	uint8_t entry_size;
	bool is_absolute;
	uint8_t length_at; /* where an entry has the site's length; 0 if it is one instruction */
	uint8_t length;	   /* otherwise, if it is not */
};

/* Of several forms of one section, the first counts whose entries all make sense. */
static const struct site_table site_tables[] = {
	{ PATCH_FTRACE, "__mcount_loc", "__start_mcount_loc", "__stop_mcount_loc", 0, 8, true },
	{ PATCH_FTRACE, "__patchable_function_entries", .arch = ARCH_ARM64, 8, true },
	{ PATCH_STATIC_KEY, "__jump_table", "__start___jump_table", "__stop___jump_table", 0, 16 },
	{ PATCH_STATIC_CALL, ".static_call_sites", "__start_static_call_sites",
	  "__stop_static_call_sites", 0, 8 },
	{ PATCH_RETURN_THUNK, ".return_sites", .entry_size = 4 },
	{ PATCH_RETPOLINE, ".retpoline_sites", .entry_size = 4 },
	{ PATCH_PARAVIRT, ".parainstructions", .entry_size = 16, true, 9 },
	{ PATCH_ALTERNATIVE, ".altinstructions", .entry_size = 14,
	  .length_at = 12 }, /* since 6.3 */
	{ PATCH_ALTERNATIVE, ".altinstructions", .entry_size = 12, .length_at = 10 },
	{ PATCH_ALTERNATIVE, ".altinstructions", .entry_size = 13,
	  .length_at = 10 }, /* before 5.13 */
	{ PATCH_LOCK_PREFIX, ".smp_locks", .entry_size = 4 },
	{ PATCH_ENDBR, ".ibt_endbr_seal", .entry_size = 4 },
	{ PATCH_RUNTIME_CONSTANT, "runtime_ptr_", .arch = ARCH_X86_64, 4, .length = 8 },
	{ PATCH_RUNTIME_CONSTANT, "runtime_ptr_", .arch = ARCH_ARM64, 4, .length = 16 },
	{ PATCH_RUNTIME_CONSTANT, "runtime_shift_", .entry_size = 4 },
};

struct site_reader {
	const struct elf_file *file;
	const struct link_addr *addresses; /* NULL for a vmlinux */
	struct elf_symbols symbols;
	VEC(const struct elf_section *) code;
	size_t budget; /* overlapping sections must not multiply the work */
	struct patch_sites *sites;
};

static uint64_t address_of(const struct site_reader *reader, const struct elf_section *section)
{
	return reader->addresses ? reader->addresses[section - reader->file->sections.items].value
				 : section->header.sh_addr;
}

static bool spend(struct site_reader *reader, size_t bytes)
{
	bool has_room = bytes <= reader->budget;

	reader->budget -= has_room ? bytes : 0;
	return has_room;
}

/* Returns the code from an address to the end of its section. */
static struct bytes code_from(const struct site_reader *reader, uint64_t address)
{
	vec_for_each(section, &reader->code) {
		struct bytes data = (*section)->data;
		uint64_t at = address - address_of(reader, *section);

		if (at < data.size)
			return (struct bytes){ data.data + at, data.size - (size_t)at };
	}
	return (struct bytes){ 0 };
}

/* Fills in the addresses of a table that starts at `start`, as the loader would. */
static void relocate(struct site_reader *reader, const struct elf_section *owner, uint64_t start,
		     uint8_t *table, size_t size)
{
	const struct elf_file *file = reader->file;

	vec_for_each(section, &file->sections) {
		bool is_own = reader->addresses
				      ? section->header.sh_info == owner - file->sections.items
				      : streq(section->name, ".rela.dyn");

		if (section->header.sh_type != SHT_RELA || !is_own ||
		    !spend(reader, section->data.size))
			continue;
		for (size_t i = 0, count = elf_relocation_count(file, section); i < count; i++) {
			struct elf_relocation entry = elf_relocation_at(file, section, i);
			uint32_t type =
				entry.type == R_AARCH64_RELATIVE ? R_AARCH64_ABS64 : entry.type;
			uint64_t at = entry.offset - (reader->addresses ? 0 : start);
			uint64_t target = (uint64_t)entry.addend;

			if (at > size || relocation_width(file->arch, type) > size - at ||
			    entry.symbol >= reader->symbols.count)
				continue;

			struct elf_symbol symbol = elf_symbol_at(&reader->symbols, entry.symbol);

			if (reader->addresses && symbol.section < file->sections.count)
				target += reader->addresses[symbol.section].value + symbol.value;
			relocation_apply(file->arch, type, table + at, RUNTIME_ADDR(start + at),
					 RUNTIME_ADDR(target));
		}
	}
}

/* arm64 gives ftrace two nops, which may follow a landing pad or room for a pointer. */
static uint32_t arm64_ftrace_length(struct bytes code)
{
	const uint32_t bti_c = 0xd503245f, longest = 5 * ARM64_INSTRUCTION_SIZE;
	uint32_t length = 0;

	while (length < longest && length + ARM64_INSTRUCTION_SIZE <= code.size &&
	       (load_u32(code.data + length, 0) == ARM64_NOP ||
		load_u32(code.data + length, 0) == bti_c))
		length += ARM64_INSTRUCTION_SIZE;
	return length;
}

/* Returns false for an entry that makes no sense. One of zeros is padding. */
static bool read_entry(const struct site_reader *reader, const struct site_table *table,
		       const uint8_t *entry, uint64_t address, struct patch_site *site)
{
	uint64_t first =
		table->is_absolute ? load_u64(entry, 0) : sign_extend(load_u32(entry, 0), 32);

	*site = (struct patch_site){ table->is_absolute ? first : address + first,
				     .kind = table->kind };

	struct bytes code = code_from(reader, site->start);

	if (!code.size || (!first && !reader->addresses))
		return !table->length_at;
	site->size = table->length_at ? entry[table->length_at] : table->length ?: 1;
	if (table->kind == PATCH_FTRACE && reader->file->arch == ARCH_ARM64)
		site->size = arm64_ftrace_length(code);
	if (table->kind == PATCH_STATIC_KEY)
		site->target = address + sizeof(uint32_t) + sign_extend(load_u32(entry, 1), 32);
	/* What replaces an alternative is never longer. */
	return table->kind != PATCH_ALTERNATIVE || entry[table->length_at + 1] <= site->size;
}

/* Reads `size` bytes of a table, `at` bytes into a section. */
static struct error *read_table(struct site_reader *reader, const struct site_table *table,
				const struct elf_section *section, uint64_t at, uint64_t size,
				bool *is_read)
{
	struct patch_sites *sites = reader->sites;
	size_t count_before = sites->list.count;
	uint64_t start = address_of(reader, section) + at;

	if (at > section->data.size || size > section->data.size - at || !size ||
	    size % table->entry_size || !spend(reader, size))
		return NULL;

	AUTO_FREE uint8_t *entries = TRY_ALLOC(malloc(size));
	struct patch_site site;

	memcpy(entries, section->data.data + at, size);
	if (reader->addresses || table->is_absolute)
		relocate(reader, section, start, entries, size);
	for (uint64_t offset = 0; offset < size; offset += table->entry_size) {
		if (!read_entry(reader, table, entries + offset, start + offset, &site)) {
			sites->list.count = count_before;
			return NULL;
		}
		if (site.size)
			TRY(vec_push(&sites->list, site));
	}
	*is_read = true;
	return NULL;
}

static bool is_table_in(const struct site_table *table, const struct elf_section *section,
			enum arch arch)
{
	return (!table->arch || table->arch == arch) &&
	       (ends_with(table->section, "_") ? starts_with : streq)(section->name,
								      table->section);
}

/* The loader rewrites each place in a module's code that has a relocation. */
static struct error *add_relocations(struct site_reader *reader, const struct elf_section *table)
{
	const struct elf_file *file = reader->file;
	size_t owner = table->header.sh_info;

	if (owner >= file->sections.count || !section_is_code(&file->sections.items[owner]) ||
	    !spend(reader, table->data.size))
		return NULL;
	for (size_t i = 0, count = elf_relocation_count(file, table); i < count; i++) {
		struct elf_relocation entry = elf_relocation_at(file, table, i);

		TRY(vec_push(&reader->sites->list,
			     (struct patch_site){
				     reader->addresses[owner].value + entry.offset,
				     .size = (uint32_t)relocation_width(file->arch, entry.type),
				     PATCH_RELOCATION }));
	}
	return NULL;
}

static struct error *add_trampolines(struct site_reader *reader, uint64_t start, uint64_t end)
{
	if (end - start > code_from(reader, start).size || !spend(reader, end - start))
		return NULL;
	for (; start < end; start += MIN(end - start, STATIC_CALL_TRAMPOLINE_SIZE))
		TRY(vec_push(&reader->sites->list,
			     (struct patch_site){ start, .size = STATIC_CALL_TRAMPOLINE_SIZE,
						  PATCH_STATIC_CALL }));
	return NULL;
}

static struct error *read_section(struct site_reader *reader, const struct elf_section *section)
{
	uint64_t start = address_of(reader, section);
	bool is_read = false;

	if (reader->addresses && section->header.sh_type == SHT_RELA)
		return add_relocations(reader, section);
	if (streq(section->name, ".static_call.text"))
		return add_trampolines(reader, start, start + section->data.size);
	for (size_t i = 0; i < ARRAY_SIZE(site_tables) && !is_read; i++)
		if (is_table_in(&site_tables[i], section, reader->file->arch))
			TRY(read_table(reader, &site_tables[i], section, 0, section->data.size,
				       &is_read));
	return NULL;
}

static struct error *read_merged_tables(struct site_reader *reader)
{
	const struct elf_file *vmlinux = reader->file;

	for (const struct site_table *table = site_tables;
	     table < site_tables + ARRAY_SIZE(site_tables); table++) {
		uint64_t start = table->start ? vmlinux_marker(vmlinux, table->start) : 0;
		const struct elf_section *section = vmlinux_section_at(vmlinux, LINK_ADDR(start));
		bool is_read;

		if (start && section && !streq(section->name, table->section))
			TRY(read_table(reader, table, section, start - section->header.sh_addr,
				       vmlinux_marker(vmlinux, table->stop) - start, &is_read));
	}
	return add_trampolines(reader, vmlinux_marker(vmlinux, "__static_call_text_start"),
			       vmlinux_marker(vmlinux, "__static_call_text_end"));
}

static struct error *read_tables(struct site_reader *reader)
{
	const size_t most_code_sections = 64;
	const struct elf_file *file = reader->file;
	struct patch_sites *sites = reader->sites;

	vec_for_each(section, &file->sections)
		if (section_is_code(section) && reader->code.count < most_code_sections)
			TRY(vec_push(&reader->code, section));
	vec_for_each(section, &file->sections)
		TRY(read_section(reader, section));
	if (!reader->addresses)
		TRY(read_merged_tables(reader));
	return sort_by_key(sites->list.items, sites->list.count, sizeof(struct patch_site));
}

struct error *patch_sites_read(const struct elf_file *file,
			       const struct link_addr *section_addresses, struct patch_sites *sites)
{
	struct site_reader reader = { file, section_addresses, elf_file_symbols(file, SHT_SYMTAB),
				      .budget = 4 * file->image.size, sites };
	bool is_known =
		(file->arch == ARCH_X86_64 || file->arch == ARCH_ARM64) && !file->is_swapped;
	struct error *error = is_known ? read_tables(&reader) : NULL;

	vec_free(&reader.code);
	return error;
}

struct patch_site patch_site_at(const struct patch_sites *sites, struct link_addr address)
{
	const struct patch_site *list = sites->list.items;
	size_t end = count_keys_up_to(list, sites->list.count, sizeof(*list), address.value);
	struct patch_site best = { 0 };

	for (size_t i = end; i-- && end - i <= MOST_OVERLAPPING_SITES &&
			     address.value - list[i].start < LONGEST_SITE;)
		if (address.value - list[i].start < list[i].size &&
		    (!best.kind || list[i].kind < best.kind))
			best = list[i];
	return best;
}

const char *patch_kind_name(enum patch_kind kind)
{
	static const char *const names[] = {
		[PATCH_FTRACE] = "ftrace",	     [PATCH_STATIC_KEY] = "static key",
		[PATCH_STATIC_CALL] = "static call", [PATCH_RETURN_THUNK] = "return thunk",
		[PATCH_RETPOLINE] = "retpoline",     [PATCH_PARAVIRT] = "paravirt call",
		[PATCH_ALTERNATIVE] = "alternative", [PATCH_LOCK_PREFIX] = "lock prefix",
		[PATCH_ENDBR] = "sealed endbr",	     [PATCH_RUNTIME_CONSTANT] = "runtime constant",
		[PATCH_RELOCATION] = "relocation",
	};

	return NAME_IN(names, kind, NULL);
}
