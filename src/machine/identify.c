#include "machine/identify.h"

#include <sys/mman.h>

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

struct error *identify_user_map(struct listed_ids *ids, struct system *system,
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
