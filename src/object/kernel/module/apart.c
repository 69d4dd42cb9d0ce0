#include "object/kernel/module/apart.h"

#include "object/kernel/btf.h"
#include "object/kernel/symbols.h"

/* x86 code reaches 2 GiB, and the offsets of code are below 1 GiB. */
#define DATA_START (1 * GIB)
#define IMPORTS_START (3 * GIB / 2)
#define IMPORT_SIZE (64 * KIB)

struct error *module_apart_addresses(const struct elf_file *file,
				     const struct module_layout *layout,
				     struct section_addresses *addresses)
{
	uint64_t next = DATA_START;

	for (size_t i = 0; i < layout->sections.count; i++) {
		const struct placed_section *section = &layout->sections.items[i];
		bool is_code = section->is_placed && section->region == REGION_CODE;

		TRY(vec_push(&addresses->list, LINK_ADDR(is_code ? section->offset.value : next)));
		/* Only what is loaded counts, so a debug file gets its module's addresses. */
		if (!is_code && file->sections.items[i].header.sh_flags & SHF_ALLOC)
			next = align_up(next + section->size + 1, KERNEL_PAGE_SIZE);
	}
	return NULL;
}

static const struct module_apart *apart_of(struct code_image *image)
{
	return container_of(image, struct apart_image, image)->apart;
}

static size_t read_code(struct code_image *image, uint64_t address, uint8_t *buffer, size_t size)
{
	const struct module_apart *apart = apart_of(image);
	size_t number = module_layout_code_at(apart->layout, FILE_OFFSET(address));
	const struct linked_section *section = &apart->code.sections[number];

	if (!number || !section->code)
		return 0;

	size_t at = (size_t)(address - apart->addresses.list.items[number].value);

	size = MIN(size, section->size - at);
	memcpy(buffer, section->code + at, size);
	return size;
}

static struct global_symbol symbol_at(struct code_image *image, uint64_t address,
				      bool is_per_cpu UNUSED)
{
	const struct table_symbol *found =
		symbol_table_find(&apart_of(image)->symbols, LINK_ADDR(address));

	if (!found)
		return (struct global_symbol){ 0 };
	return (struct global_symbol){
		found->name, found->start.value, found->size,
		btf_name_is_shared(container_of(image, struct apart_image, image)->btf, found->name)
	};
}

static struct patch_site patch_at(struct code_image *image, uint64_t address)
{
	return patch_site_at(&apart_of(image)->patches, LINK_ADDR(address));
}

struct apart_image module_apart_image(const struct module_apart *apart,
				      const struct shared_btf *btf)
{
	return (struct apart_image){
		{ read_code, symbol_at, patch_at, apart->arch, true, DATA_START }, apart, btf
	};
}

/* Lists the symbols, and yields the address of each, by its number. */
static struct error *place_symbols(struct module_apart *apart, const struct elf_file *file,
				   struct symbol_addresses *addresses)
{
	struct elf_symbols symbols = elf_file_symbols(file, SHT_SYMTAB);
	struct link_addr next_import = LINK_ADDR(IMPORTS_START);

	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);
		struct link_addr start = { 0 };

		if (symbol.section == SHN_UNDEF && is_kernel_name(symbol.name)) {
			start = next_import;
			next_import.value += IMPORT_SIZE;
			TRY(symbol_table_add(&apart->symbols,
					     (struct table_symbol){ start, IMPORT_SIZE / 2,
								    symbol.name,
								    .has_size = true }));
		} else if (symbol.section && symbol.section < file->sections.count) {
			start = apart->addresses.list.items[symbol.section];
		}
		if (elf_symbol_is_loaded(file, &symbol))
			TRY(kernel_symbols_add_elf(&apart->symbols, &symbol,
						   &file->sections.items[symbol.section], start,
						   symbol.value));
		TRY(vec_push(&addresses->list, RUNTIME_ADDR(start.value + symbol.value)));
	}
	return symbol_table_finish(&apart->symbols);
}

struct error *module_apart_link(struct module_apart *apart, const struct elf_file *file,
				const struct module_layout *layout)
{
	AUTO(vec_free) struct symbol_addresses symbols = { 0 };

	apart->arch = file->arch;
	apart->layout = layout;
	TRY(module_apart_addresses(file, layout, &apart->addresses));
	TRY(place_symbols(apart, file, &symbols));
	TRY(module_code_link_apart(file, layout, &symbols, &apart->code));
	return patch_sites_read(file, apart->addresses.list.items, &apart->patches);
}

void module_apart_free(struct module_apart *apart)
{
	vec_free(&apart->addresses.list);
	module_code_free(&apart->code);
	symbol_table_free(&apart->symbols);
	vec_free(&apart->patches.list);
}

void module_apart_reference(const struct module_apart *apart, struct file_offset offset,
			    size_t size, struct reference *reference)
{
	const struct code_relocation *list = apart->code.relocations.items;
	size_t count = count_keys_up_to(list, apart->code.relocations.count, sizeof(*list),
					offset.value + size - 1);

	/* Of two in one instruction, the first is of its address and the second of its constant. */
	if (count > 1 && list[count - 2].offset >= offset.value)
		count--;
	if (!count || list[count - 1].offset < offset.value)
		return;

	const struct code_relocation *relocation = &list[count - 1];
	uint64_t target =
		relocation->target +
		(relocation->counts_from_end ? offset.value + size - relocation->offset : 0);
	const struct table_symbol *found = symbol_table_find(&apart->symbols, LINK_ADDR(target));

	if (found)
		*reference = (struct reference){ found->name, target - found->start.value };
}
