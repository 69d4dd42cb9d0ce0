#include "machine/identify_kernel.h"

#include <stdio.h>

#include "object/names.h"
#include "recording/bpf_code.h"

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
	struct module_name name = module_name_of(identity->path);

	vec_for_each(module, &system->modules) {
		struct identity *other = &(*module)->identity;

		if (build_id_matches(&other->build_id, &identity->build_id) &&
		    !streq(module_name_of(other->path).text, name.text))
			identity->build_id_is_doubtful = other->build_id_is_doubtful = true;
	}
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

/* An address may have held several programs, so the tag in the name must match too. */
static bool is_function(const struct recorded_bpf_code *function,
			const struct ksymbol_record *ksymbol)
{
	struct build_id tag = build_id_from_bytes(function->tag, sizeof(function->tag));

	return function->start.value == ksymbol->start.value &&
	       strstr(ksymbol->name, build_id_hex(&tag).text);
}

struct error *identify_ksymbol(const struct recording_info *info, struct system *system,
			       const struct ksymbol_record *ksymbol, struct map *map)
{
	struct identity identity = {
		.kind = OBJECT_KSYMBOL,
		.path = ksymbol->name,
		.mapping = { .start = ksymbol->start, .size = ksymbol->size },
	};
	AUTO(text_free) struct text lines = { 0 };
	const struct recorded_bpf_code *first = NULL;

	vec_for_each(function, &info->bpf_code) {
		size_t size = lines.size;

		if (!is_function(function, ksymbol))
			continue;
		bpf_code_put_lines(info, function, &lines);
		first = first ?: function;
		if (function == first)
			continue;
		/* The tag is of the instructions alone, so the same code may have other lines. */
		bool agree = size && lines.size == 2 * size &&
			     !memcmp(lines.data, lines.data + size, size);

		lines.size = agree ? size : 0;
		if (!agree)
			break;
	}
	TRY(text_error(&lines));
	identity.recorded_code = first ? first->code : (struct bytes){ 0 };
	identity.recorded_lines = (struct bytes){ (const uint8_t *)lines.data, lines.size };
	*map = (struct map){ .mapping = identity.mapping, .is_code = true };
	return catalog_object(system, &identity, &map->object);
}
