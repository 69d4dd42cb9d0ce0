#include "machine/identify.h"

#include <sys/mman.h>

#include "format/zip.h"
#include "object/names.h"
#include "object/user/replaced.h"
#include "recording/wall_clock.h"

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

static struct error *identify(struct listed_ids *ids, struct system *system,
			      const struct mmap_record *mmap, uint64_t time, struct map *map)
{
	struct identity identity = { .kind = OBJECT_DATA, .path = mmap->path, .pid = mmap->pid };

	*map = (struct map){ .mapping = mmap->mapping, .is_code = mmap->protection & PROT_EXEC };
	if (path_is_anonymous(mmap->path)) {
		map->mapping.offset = FILE_OFFSET(map->mapping.start.value);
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

static bool is_named_as_library(const char *path)
{
	const char *extension = strstr(path_base_name(path), ".so");

	return extension &&
	       !extension[strlen(".so") + strspn(extension + strlen(".so"), ".0123456789")];
}

/* Spares most files the search: a program's first map of code is its own, if a zip follows it. */
static bool may_be_in_zip(const struct map *map)
{
	const struct identity *file = &map->object->identity;

	if (file->kind != OBJECT_FILE || !map->is_code || !map->mapping.offset.value)
		return false;
	if ((file->build_id.size || identity_checksum(file)) &&
	    map->object->code_mapping->offset.value == map->mapping.offset.value)
		return false;
	return !is_named_as_library(file->path);
}

/* Leaves `entry` without a name unless the map's file is a zip with a library there. */
static struct error *find_zip_entry(const struct map *map, struct symbol *entry)
{
	struct identity identity = map->object->identity;
	struct object *zip;
	bool is_covered;

	identity.kind = OBJECT_ZIP;
	identity.build_id = (struct build_id){ 0 };
	TRY(catalog_object(map->object->system, &identity, &zip));
	/* An archive stores nothing for this question unless the answer is yes. */
	TRY(object_covers(zip, map->mapping.offset, &is_covered));
	return is_covered ? object_symbol_at(zip, (struct place){ map->mapping.offset }, entry)
			  : NULL;
}

/* Makes a map of a zip one of the library that is stored there. */
static struct error *identify_in_zip(struct listed_ids *ids, struct mmap_record mmap, uint64_t time,
				     struct map *map)
{
	const struct object *container = map->object;
	struct system *system = container->system;
	AUTO(text_free) struct text path = { 0 };
	struct symbol entry = { 0 };

	TRY(find_zip_entry(map, &entry));
	if (!entry.name)
		return NULL;
	zip_put_entry_path(&path, mmap.path, entry.name);
	mmap.path = text_string(&path);
	mmap.mapping.offset.value -= entry.offset.value;
	mmap.build_id = (struct build_id){ 0 };
	if (is_checksum(mmap.inode_generation))
		mmap.inode_generation = 0;
	TRY(text_error(&path));

	size_t known = system->catalog->objects.count;

	TRY(identify(ids, system, &mmap, time, map));
	if (map->object->index >= known) {
		map->object->container = container;
		map->object->container_offset = entry.offset;
		map->object->stored_size = entry.size;
	}
	return NULL;
}

struct error *identify_user_map(struct listed_ids *ids, struct system *system,
				const struct mmap_record *mmap, uint64_t time, struct map *map)
{
	TRY(identify(ids, system, mmap, time, map));
	return may_be_in_zip(map) ? identify_in_zip(ids, *mmap, time, map) : NULL;
}
