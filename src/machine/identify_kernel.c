#include "machine/identify_kernel.h"

#include <stdio.h>

#include "object/names.h"

/* "_text" from "[kernel.kallsyms]_text" or "[kernel.kallsyms._text]"; empty if there is none. */
static void copy_reference_symbol(const char *path, char *symbol, size_t size)
{
	const char *name = strchr(path, ']'), *inside = strstr(path, "._");

	name = name && name[1] ? name + 1 : inside ? inside + 1 : "";
	snprintf(symbol, size, "%.*s", (int)strcspn(name, "]"), name);
}

static struct error *identify_kernel(struct listed_ids *ids, struct system *system,
				     const struct mmap_record *mmap, struct map *map)
{
	struct identity identity = {
		.kind = OBJECT_KERNEL,
		.path = HOST_KERNEL_NAME,
		.build_id = mmap->build_id,
	};
	char guest_name[48] = "[guest.kernel.kallsyms]", reference[64];

	if (system->guest_pid > 0)
		snprintf(guest_name, sizeof(guest_name), "[guest.kernel.kallsyms.%d]",
			 system->guest_pid);
	if (system->guest_pid != HOST_PID)
		identity.path = guest_name;

	/* kptr_restrict zeroes all three numbers. */
	copy_reference_symbol(mmap->path, reference, sizeof(reference));
	if (reference[0]) {
		identity.reference_symbol = reference;
		identity.reference_address = RUNTIME_ADDR(mmap->mapping.offset.value);
	}
	if (!map->mapping.start.value && !map->mapping.size) {
		map->mapping.start.value = arch_is_32_bit(system->arch) ? 1ULL << 31 : 1ULL << 63;
		map->mapping.size = map->mapping.start.value;
	}
	if (map->mapping.start.value)
		map->mapping.size = MIN(map->mapping.size, -map->mapping.start.value);
	map->mapping.offset = FILE_OFFSET(map->mapping.start.value);
	identity.mapping = map->mapping;
	TRY(listed_ids_look_up(ids, system, &identity));
	return catalog_object(system, &identity, &map->object);
}

/* perf before 7.0 could stamp the first module's build-id on later ones. */
static void doubt_shared_id(struct system *system, struct identity *identity)
{
	const struct recorded_load *load =
		recorded_load_of_build(&system->modules, &identity->build_id);
	const struct identity *latest = load ? &load->module->identity : NULL;

	if (!latest ||
	    (!latest->build_id_is_doubtful &&
	     streq(module_name_of(latest->path).text, module_name_of(identity->path).text)))
		return;
	identity->build_id_is_doubtful = true;
	for (; load && !load->module->identity.build_id_is_doubtful; load = load->earlier_of_build)
		load->module->identity.build_id_is_doubtful = true;
}

struct error *identify_kernel_map(struct listed_ids *ids, struct system *system,
				  const struct mmap_record *mmap, struct map *map)
{
	*map = (struct map){ .mapping = mmap->mapping, .is_code = true };
	if (path_is_kernel(mmap->path))
		return identify_kernel(ids, system, mmap, map);
	if (mmap->path[0] != '/' && !path_is_module(mmap->path))
		return NULL;

	map->mapping.offset = FILE_OFFSET(0);

	struct identity identity = {
		.kind = OBJECT_MODULE,
		.path = mmap->path,
		.build_id = mmap->build_id,
		.mapping = map->mapping,
	};

	TRY(listed_ids_look_up(ids, system, &identity));
	if (identity.build_id.size)
		doubt_shared_id(system, &identity);
	return catalog_object(system, &identity, &map->object);
}

struct error *identify_ksymbol(struct bpf_code_index *programs, struct system *system,
			       const struct ksymbol_record *ksymbol, struct map *map)
{
	struct identity identity = {
		.kind = OBJECT_KSYMBOL,
		.path = ksymbol->name,
		.mapping = { .start = ksymbol->start, .size = ksymbol->size },
	};

	TRY(bpf_code_find(programs, ksymbol, &identity.recorded_code, &identity.recorded_lines));
	*map = (struct map){ .mapping = identity.mapping, .is_code = true };
	return catalog_object(system, &identity, &map->object);
}
