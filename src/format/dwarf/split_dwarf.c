#include "format/dwarf/split_dwarf.h"

#include "format/dwarf/die.h"
#include "format/dwarf/package.h"

struct split_name split_name_of(const struct dwarf_unit *skeleton)
{
	struct die root;

	die_read_root(skeleton, &root);
	return (struct split_name){ die_string(skeleton, &root, ATTRIBUTE_DIRECTORY),
				    die_string(skeleton, &root, ATTRIBUTE_SPLIT_NAME) };
}

static struct error *load_sections(struct split_dwarf *split, struct pool *pool)
{
	split->dwarf.is_split = true;
	return dwarf_file_load_sections(&split->dwarf, split->elf, NULL, pool);
}

struct error *split_dwarf_read_package(struct split_dwarf *package, struct pool *pool)
{
	TRY(debug_section_load(package->elf, ".debug_cu_index", NULL, &package->index));
	return load_sections(package, pool);
}

static struct error *claim_unit(struct split_dwarf *split, const struct dwarf_unit *skeleton)
{
	TRY(dwarf_file_find_units(&split->dwarf, NULL));
	dwarf_file_allow_work(&split->dwarf);
	vec_for_each(unit, &split->dwarf.units) {
		if (unit->split_id == skeleton->split_id && !unit->type_offset) {
			unit->skeleton = skeleton;
			unit->base_address = skeleton->base_address;
			split->unit = unit;
			return NULL;
		}
	}
	split_dwarf_close(split);
	return NULL;
}

struct error *split_dwarf_read_unit(struct split_dwarf *split, const struct dwarf_unit *skeleton,
				    struct pool *pool)
{
	TRY(load_sections(split, pool));
	return claim_unit(split, skeleton);
}

struct error *split_dwarf_borrow_unit(struct split_dwarf *split, const struct dwarf_unit *skeleton,
				      const struct split_dwarf *package)
{
	package_lend_unit(&package->dwarf, package->index.bytes, skeleton->split_id, &split->dwarf);
	return claim_unit(split, skeleton);
}

void split_dwarf_close(struct split_dwarf *split)
{
	dwarf_file_free(&split->dwarf);
	debug_section_free(&split->index);
	elf_file_close(split->elf);
	memset(split, 0, sizeof(*split));
}

size_t split_dwarf_memory(const struct split_dwarf *split)
{
	return (split->elf ? elf_file_memory(split->elf) : 0) + dwarf_file_memory(&split->dwarf) +
	       debug_section_memory(&split->index);
}
