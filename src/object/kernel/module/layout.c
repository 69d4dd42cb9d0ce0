#include "object/kernel/module/layout.h"

#include "base/sort.h"
#include "object/kernel/module/kept.h"
#include "object/kernel/root.h"
#include "object/kernel/symbols.h"

enum {
	ARM64_PLT_ENTRY_SIZE = 12,
	ARM64_CACHE_LINE = 64,
};

/* Far more than the kernel would load, and small enough that sums cannot overflow. */
#define MAX_SECTION_SIZE ((uint64_t)1 << 32)

static enum module_region region_of(const struct elf_section *section, bool keeps_exit_code)
{
	uint64_t flags = section->header.sh_flags;
	const char *name = section->name;

	if (!(flags & SHF_ALLOC) || starts_with(name, ".init") ||
	    (starts_with(name, ".exit") && !keeps_exit_code) || streq(name, ".modinfo") ||
	    starts_with(name, "__version") || streq(name, ".data..percpu"))
		return REGION_NONE;
	if (flags & SHF_EXECINSTR)
		return REGION_CODE;
	if (!(flags & SHF_WRITE))
		return REGION_READ_ONLY;
	if (streq(name, ".data..ro_after_init") || streq(name, "__jump_table"))
		return REGION_READ_ONLY_AFTER_INIT;
	return REGION_DATA;
}

/* Counts PLT slots: one for each target outside the section, and each branch with an addend. */
static struct error *count_plt_slots(const struct elf_file *file, const struct elf_section *table,
				     uint64_t *slots)
{
	struct elf_symbols symbols = elf_file_symbols(file, SHT_SYMTAB);
	AUTO(vec_free) VEC(uint64_t) targets = { 0 };

	for (size_t i = 0, count = elf_relocation_count(file, table); i < count; i++) {
		struct elf_relocation branch = elf_relocation_at(file, table, i);

		if ((branch.type != R_AARCH64_CALL26 && branch.type != R_AARCH64_JUMP26) ||
		    branch.symbol >= symbols.count ||
		    elf_symbol_at(&symbols, branch.symbol).section == table->header.sh_info)
			continue;
		if (branch.addend)
			++*slots;
		else
			TRY(vec_push(&targets, (uint64_t)branch.type << 32 | branch.symbol));
	}
	TRY(sort_by_key(targets.items, targets.count, sizeof(uint64_t)));
	for (size_t i = 0; i < targets.count; i++)
		*slots += !i || targets.items[i] != targets.items[i - 1];
	return NULL;
}

/*
 * Sizes arm64's PLT and ftrace trampoline, which are one byte in the file until the loader grows
 * them.
 */
static struct error *grow_arm64_tables(const struct elf_file *file, struct module_layout *layout)
{
	struct placed_section *placed = layout->sections.items;
	uint64_t slots = 1, budget = file->image.size;

	vec_for_each(table, &file->sections) {
		if (table->header.sh_type != SHT_RELA || table->data.size > budget ||
		    table->header.sh_info >= layout->sections.count ||
		    placed[table->header.sh_info].region != REGION_CODE)
			continue;
		budget -= table->data.size;
		TRY(count_plt_slots(file, table, &slots));
	}
	for (size_t i = 0; i < file->sections.count; i++) {
		const char *name = file->sections.items[i].name;

		if (streq(name, ".plt"))
			placed[i] =
				(struct placed_section){ REGION_CODE, slots * ARM64_PLT_ENTRY_SIZE,
							 ARM64_CACHE_LINE };
		else if (streq(name, ".text.ftrace_trampoline"))
			placed[i] = (struct placed_section){ REGION_CODE, ARM64_PLT_ENTRY_SIZE, 4 };
	}
	return NULL;
}

static uint64_t kept_symbols_size(const struct elf_file *file, const struct module_layout *layout)
{
	struct elf_symbols symbols = elf_file_symbols(file, SHT_SYMTAB);
	bool keeps_all = module_info(file, "livepatch")[0];
	uint64_t size = 0;

	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (keeps_all || (symbol.section < layout->sections.count &&
				  layout->sections.items[symbol.section].region != REGION_NONE))
			size += sizeof(Elf64_Sym) + strnlen(symbol.name, KIB) + 2;
	}
	return size;
}

static bool is_loader_known(enum arch arch)
{
	return arch_is_x86(arch) || arch == ARCH_ARM64;
}

/* Places each region's sections. With an unknown loader, only the first section's place is sure. */
static void place_regions(struct module_layout *layout, enum arch arch, bool is_contiguous)
{
	uint64_t start = 0;

	for (enum module_region region = 0; region < REGION_COUNT; region++) {
		uint64_t end = start;

		vec_for_each(section, &layout->sections) {
			if (section->region != region)
				continue;
			section->offset = FILE_OFFSET(align_up(end, section->alignment));
			if (region == REGION_CODE)
				section->is_placed = is_loader_known(arch) || !end;
			else /* arm64's page size is not in the file */
				section->is_placed = is_contiguous && is_loader_known(arch) &&
						     arch != ARCH_ARM64;
			end = section->offset.value + section->size;
		}
		layout->region_sizes[region] = end - start;
		start = align_up(end, KERNEL_PAGE_SIZE);
	}
}

struct error *module_layout_compute(const struct elf_file *file, bool is_contiguous,
				    struct module_layout *layout)
{
	const char *magic = module_info(file, "vermagic");
	bool keeps_exit_code = !magic[0] || strstr(magic, " mod_unload");

	*layout = (struct module_layout){ 0 };
	TRY(vec_reserve(&layout->sections, file->sections.count));
	vec_for_each(section, &file->sections)
		layout->sections.items[layout->sections.count++] = (struct placed_section){
			.region = region_of(section, keeps_exit_code),
			.size = MIN(section->header.sh_size, MAX_SECTION_SIZE),
			.alignment = MIN(section->header.sh_addralign ?: 1, MAX_SECTION_SIZE),
		};
	if (file->arch == ARCH_ARM64)
		TRY(grow_arm64_tables(file, layout));
	place_regions(layout, file->arch, is_contiguous);
	layout->symbols_size = kept_symbols_size(file, layout);
	return NULL;
}

static void place_init_code(const struct elf_file *file, struct module_layout *layout)
{
	const struct elf_section *init = elf_file_section(file, MODULE_INIT_SECTION);

	for (size_t i = 0; i < layout->sections.count; i++) {
		struct placed_section *placed = &layout->sections.items[i];

		placed->is_placed = &file->sections.items[i] == init;
		placed->region = placed->is_placed ? REGION_CODE : REGION_NONE;
		placed->offset = FILE_OFFSET(MODULE_INIT_OFFSET);
	}
}

struct module_layout_request {
	const struct elf_file *file;
	const struct kallsyms_source *kallsyms;
	bool is_contiguous, is_init_code;
};

static struct error *load_layout(void *layout, const void *context)
{
	const struct module_layout_request *request = context;

	TRY(module_layout_compute(request->file, request->is_contiguous, layout));
	if (request->is_init_code)
		place_init_code(request->file, layout);
	return request->kallsyms ? module_layout_follow(layout, request->file, request->kallsyms)
				 : NULL;
}

void module_layout_free(struct module_layout *layout)
{
	vec_free(&layout->sections);
}

static void free_layout(void *layout)
{
	module_layout_free(layout);
}

static size_t layout_bytes(const void *layout)
{
	return vec_bytes(&((const struct module_layout *)layout)->sections);
}

struct error *module_layout_for(const struct object *module, const struct elf_file *file,
				const char *release, const struct kallsyms_source *kallsyms,
				const struct module_layout **layout)
{
	static const struct store_kind kind = { sizeof(**layout), load_layout, free_layout,
						layout_bytes };
	struct module_layout_request request = { file, kallsyms, modules_are_contiguous(release),
						 module_is_init_code(&module->identity) };
	struct store_key key = { &kind, { file, kallsyms ? kallsyms->snapshot->kallsyms : NULL } };

	store_key_add_number(&key, request.is_contiguous);
	store_key_add_number(&key, request.is_init_code);
	if (kallsyms) {
		store_key_add_string(&key, kallsyms->group->name);
		store_key_add_number(&key, kallsyms->placement.offset.value);
		store_key_add_number(&key, kallsyms->placement.start.value);
		store_key_add_number(&key, kallsyms->is_in_place);
	}
	return store_get(object_lease(module), &key, &request, layout);
}

/*
 * Configurations differ in page size and in which symbols they keep. We allow a page more for a
 * file that is stripped further than what was loaded, and a few either way for loaders we have not
 * seen.
 */
bool module_layout_allows_size(const struct module_layout *layout, const struct elf_file *file,
			       const char *release, uint64_t size)
{
	uint64_t largest_page = file->arch == ARCH_ARM64 ? 64 * KIB : KERNEL_PAGE_SIZE;
	bool is_familiar = !release_is_before(release, 5, 0) && release_is_before(release, 6, 13);

	/* Kernels without STRICT_MODULE_RWX do not round to pages. */
	if (!is_loader_known(file->arch) || size % KERNEL_PAGE_SIZE ||
	    !elf_file_section(file, ".gnu.linkonce.this_module"))
		return true;
	for (uint64_t page = KERNEL_PAGE_SIZE; page <= largest_page && size % page == 0;
	     page *= 4) {
		uint64_t least = 0, doubt = is_familiar ? 0 : 4 * page;

		for (enum module_region region = 0; region < REGION_COUNT; region++)
			least += align_up(layout->region_sizes[region], page);

		uint64_t most = least + align_up(layout->symbols_size, page) + page;

		/* The older loader gave the symbols pages of their own. */
		if (modules_are_contiguous(release))
			least += page;
		if (size + doubt >= least && size <= most + doubt)
			return true;
	}
	return false;
}

size_t module_layout_code_at(const struct module_layout *layout, struct file_offset offset)
{
	vec_for_each(section, &layout->sections)
		if (section->region == REGION_CODE && section->is_placed &&
		    offset.value - section->offset.value < section->size)
			return (size_t)(section - layout->sections.items);
	return 0;
}
