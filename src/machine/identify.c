#include "machine/identify.h"

#include <stdio.h>
#include <sys/mman.h>

#include "machine/wall_clock.h"
#include "object/names.h"
#include "object/user/replaced.h"

static void describe_file(struct identity *identity, const struct recording_info *info,
			  const struct mmap_record *mmap, uint64_t time)
{
	identity->kind = OBJECT_FILE;
	identity->build_id = mmap->build_id;
	identity->major = mmap->major;
	identity->minor = mmap->minor;
	identity->inode = mmap->inode;
	identity->inode_generation = mmap->inode_generation;
	identity->mapping_is_code = mmap->protection & PROT_EXEC;
	/* A linker may map the file in order to write it. */
	identity->mapped_by =
		mmap->protection & PROT_WRITE ? info->written : recording_latest_moment(info, time);
}

struct error *identify_user_map(struct listed_ids *ids, struct system *system,
				const struct mmap_record *mmap, uint64_t time, struct map *map)
{
	struct identity identity = { .kind = OBJECT_DATA, .path = mmap->path, .pid = mmap->pid };
	char perf_map[32];

	*map = (struct map){ .mapping = mmap->mapping, .is_code = mmap->protection & PROT_EXEC };
	if (path_is_anonymous(mmap->path)) {
		map->mapping.offset = FILE_OFFSET(map->mapping.start.value);
		if (map->is_code) {
			snprintf(perf_map, sizeof(perf_map), "/tmp/perf-%d.map", mmap->pid);
			identity.kind = OBJECT_JIT;
			identity.path = perf_map;
		}
	} else if (streq(mmap->path, "[vdso]")) {
		/* Old kernels report the address as the offset. */
		map->mapping.offset = FILE_OFFSET(0);
		identity.kind = OBJECT_VDSO;
		identity.is_32_bit = map->mapping.start.value <= UINT32_MAX;
		identity.build_id = mmap->build_id;
	} else if (mmap->path[0] != '[') {
		describe_file(&identity, ids->info, mmap, time);
	}
	identity.mapping = map->mapping;
	TRY(listed_ids_look_up(ids, system, &identity));

	size_t known = system->catalog->objects.count;

	TRY(catalog_object(system, &identity, &map->object));
	if (identity.kind == OBJECT_FILE && identity.build_id_is_listed &&
	    map->object->index >= known)
		return doubt_listed_id(map->object, listed_ids_repeat(ids, map->object));
	return NULL;
}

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
static struct bytes recorded_code(const struct recording_info *info,
				  const struct ksymbol_record *ksymbol)
{
	vec_for_each(program, &info->bpf_code) {
		if (program->start.value != ksymbol->start.value)
			continue;

		struct build_id tag = build_id_from_bytes(program->tag, sizeof(program->tag));

		if (strstr(ksymbol->name, build_id_hex(&tag).text))
			return program->code;
	}
	return (struct bytes){ 0 };
}

struct error *identify_ksymbol(const struct recording_info *info, struct system *system,
			       const struct ksymbol_record *ksymbol, struct map *map)
{
	struct identity identity = {
		.kind = OBJECT_KSYMBOL,
		.path = ksymbol->name,
		.mapping = { .start = ksymbol->start, .size = ksymbol->size },
		.recorded_code = recorded_code(info, ksymbol),
	};

	*map = (struct map){ .mapping = identity.mapping, .is_code = true };
	return catalog_object(system, &identity, &map->object);
}
