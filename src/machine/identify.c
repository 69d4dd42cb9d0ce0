#include "machine/identify.h"

#include <stdio.h>
#include <sys/mman.h>

#include "machine/wall_clock.h"
#include "object/names.h"
#include "object/user/replaced.h"

/* The header spells a kernel or a module in several ways, so those are listed by kind. */
struct listed_id {
	int32_t guest_pid;
	enum object_kind kind; /* KERNEL, MODULE, or FILE for all the rest */
	const char *name, *path;
	struct build_id id; /* none if several were listed under one name */
	bool is_repeated;
};

static uint64_t listing_hash(const struct listed_id *key)
{
	return hash_add(hash_add(hash_string(key->name), key->kind), (uint32_t)key->guest_pid);
}

static struct listed_id *find_listing(const struct identifier *identifier,
				      const struct listed_id *key)
{
	uint64_t hash = listing_hash(key);
	struct listed_id *listed;

	table_for_each_match(listed, &identifier->listed_ids, hash)
		if (listed->guest_pid == key->guest_pid && listed->kind == key->kind &&
		    streq(listed->name, key->name))
			break;
	return listed;
}

static struct error *index_id(struct identifier *identifier, const struct recorded_build_id *entry)
{
	struct module_name module = module_name_of(entry->path);
	struct listed_id key = {
		.guest_pid = HOST_PID,
		.kind = OBJECT_FILE,
		.name = entry->path,
		.path = entry->path,
		.id = entry->id,
	};

	if (mode_is_guest(entry->mode))
		key.guest_pid = entry->pid;
	if (mode_is_kernel(entry->mode) && path_is_module(entry->path)) {
		key.kind = OBJECT_MODULE;
		key.name = module.text;
	} else if (path_is_kernel(entry->path) ||
		   (mode_is_kernel(entry->mode) &&
		    (entry->path[0] == '/' || strstr(entry->path, "vmlinux")))) {
		key.kind = OBJECT_KERNEL;
		key.name = "";
	}

	struct listed_id *listed = find_listing(identifier, &key);

	if (listed) {
		listed->is_repeated = true;
		/* Two containers may have different files at one path, and nothing says whose. */
		if (!build_id_matches(&listed->id, &key.id))
			listed->id = (struct build_id){ 0 };
		return NULL;
	}
	key.name = TRY_ALLOC(arena_strdup(&identifier->arena, key.name));
	listed = TRY_ALLOC(arena_copy(&identifier->arena, &key, sizeof(key)));
	TRY(vec_push(&identifier->unannounced, listed));
	return table_add(&identifier->listed_ids, listing_hash(listed), listed);
}

static bool is_64_bit(enum arch arch)
{
	return arch != ARCH_I386 && arch != ARCH_ARM && arch != ARCH_RISCV32 &&
	       arch != ARCH_POWERPC;
}

/* Its name is NULL if the table has no such objects. A module's is put in `module`. */
static struct listed_id key_of(const struct system *system, const struct identity *identity,
			       struct module_name *module)
{
	struct listed_id key = { system->guest_pid, OBJECT_FILE };

	switch (identity->kind) {
	case OBJECT_FILE:
		key.name = identity->path;
		break;
	case OBJECT_VDSO:
		key.name = identity->is_32_bit && is_64_bit(system->arch) ? "[vdso32]" : "[vdso]";
		break;
	case OBJECT_KERNEL:
		key.kind = OBJECT_KERNEL;
		key.name = "";
		break;
	case OBJECT_MODULE:
		*module = module_name_of(identity->path);
		key.kind = OBJECT_MODULE;
		key.name = module->text;
		break;
	default:
		break;
	}
	return key;
}

static struct error *index_new_ids(struct identifier *identifier)
{
	const struct recording_info *info = identifier->info;

	for (; identifier->indexed_count < info->build_ids.count; identifier->indexed_count++)
		TRY(index_id(identifier, &info->build_ids.items[identifier->indexed_count]));
	return NULL;
}

/* Fills in a build-id that the map record lacked. */
static struct error *look_up_id(struct identifier *identifier, const struct system *system,
				struct identity *identity)
{
	struct module_name module;
	struct listed_id key = key_of(system, identity, &module);

	if (identity->build_id.size || !key.name)
		return NULL;
	TRY(index_new_ids(identifier));

	const struct listed_id *listed = find_listing(identifier, &key);

	if (!listed)
		return NULL;
	identity->build_id = listed->id;
	identity->build_id_is_listed = listed->id.size;
	if (key.kind != OBJECT_FILE && listed->path[0] == '/')
		identity->listed_path = listed->path;
	return NULL;
}

/* Objects of one name form a chain, so that a crowd of them is one entry of the table. */
struct waiting_object {
	struct object *object;
	struct waiting_object *next;
};

static struct error *add_waiting(struct identifier *identifier, struct object *object)
{
	struct module_name module;
	struct listed_id key = key_of(object->system, &object->identity, &module);

	if (object->identity.build_id.size || !key.name)
		return NULL;

	struct waiting_object *first = table_get(&identifier->waiting, listing_hash(&key));
	struct waiting_object *added =
		TRY_ALLOC(arena_new(&identifier->arena, struct waiting_object));

	added->object = object;
	if (!first)
		return table_add(&identifier->waiting, listing_hash(&key), added);
	added->next = first->next;
	first->next = added;
	return NULL;
}

static struct error *end_waiting(struct identifier *identifier, const struct listed_id *listed)
{
	struct waiting_object *each = table_get(&identifier->waiting, listing_hash(listed));

	if (each)
		table_remove(&identifier->waiting, listing_hash(listed), each);
	for (; each; each = each->next)
		if (!each->object->trials.list.count)
			TRY(look_up_id(identifier, each->object->system, &each->object->identity));
	return NULL;
}

struct error *identify_again(struct identifier *identifier, struct catalog *catalog)
{
	TRY(index_new_ids(identifier));
	while (identifier->objects_seen < catalog->objects.count)
		TRY(add_waiting(identifier, catalog->objects.items[identifier->objects_seen++]));
	vec_for_each(listed, &identifier->unannounced)
		TRY(end_waiting(identifier, *listed));
	identifier->unannounced.count = 0;
	return NULL;
}

static struct error *check_listed_id(const struct identifier *identifier, struct object *object)
{
	struct listed_id key = { object->system->guest_pid, OBJECT_FILE, object->identity.path };

	return doubt_listed_id(object, find_listing(identifier, &key)->is_repeated);
}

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

struct error *identify_user_map(struct identifier *identifier, struct system *system,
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
		describe_file(&identity, identifier->info, mmap, time);
	}
	identity.mapping = map->mapping;
	TRY(look_up_id(identifier, system, &identity));

	size_t known = system->catalog->objects.count;

	TRY(catalog_object(system, &identity, &map->object));
	if (identity.kind == OBJECT_FILE && identity.build_id_is_listed &&
	    map->object->index >= known)
		return check_listed_id(identifier, map->object);
	return NULL;
}

/* "_text" from "[kernel.kallsyms]_text" or "[kernel.kallsyms._text]"; empty if there is none. */
static void copy_reference_symbol(const char *path, char *symbol, size_t size)
{
	const char *name = strchr(path, ']'), *inside = strstr(path, "._");

	name = name && name[1] ? name + 1 : inside ? inside + 1 : "";
	snprintf(symbol, size, "%.*s", (int)strcspn(name, "]"), name);
}

static struct error *identify_kernel(struct identifier *identifier, struct system *system,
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
		map->mapping.start.value = is_64_bit(system->arch) ? 1ULL << 63 : 1ULL << 31;
		map->mapping.size = map->mapping.start.value;
	}
	if (map->mapping.start.value)
		map->mapping.size = MIN(map->mapping.size, -map->mapping.start.value);
	map->mapping.offset = FILE_OFFSET(map->mapping.start.value);
	identity.mapping = map->mapping;
	TRY(look_up_id(identifier, system, &identity));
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

struct error *identify_kernel_map(struct identifier *identifier, struct system *system,
				  const struct mmap_record *mmap, struct map *map)
{
	*map = (struct map){ .mapping = mmap->mapping, .is_code = true };
	if (path_is_kernel(mmap->path))
		return identify_kernel(identifier, system, mmap, map);
	if (mmap->path[0] != '/' && !path_is_module(mmap->path))
		return NULL;

	map->mapping.offset = FILE_OFFSET(0);

	struct identity identity = {
		.kind = OBJECT_MODULE,
		.path = mmap->path,
		.build_id = mmap->build_id,
		.mapping = map->mapping,
	};

	TRY(look_up_id(identifier, system, &identity));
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

struct error *identify_ksymbol(struct identifier *identifier, struct system *system,
			       const struct ksymbol_record *ksymbol, struct map *map)
{
	struct identity identity = {
		.kind = OBJECT_KSYMBOL,
		.path = ksymbol->name,
		.mapping = { .start = ksymbol->start, .size = ksymbol->size },
		.recorded_code = recorded_code(identifier->info, ksymbol),
	};

	*map = (struct map){ .mapping = identity.mapping, .is_code = true };
	return catalog_object(system, &identity, &map->object);
}

void identifier_free(struct identifier *identifier)
{
	table_free(&identifier->listed_ids);
	table_free(&identifier->waiting);
	vec_free(&identifier->unannounced);
	arena_free(&identifier->arena);
}
