#include "machine/moved_maps.h"

#include <sys/mman.h>

#include "object/names.h"
#include "object/user/moved_text.h"

enum {
	/* A move takes a map and a change of protection or two. A JIT goes on changing it. */
	MOST_CHANGES = 8
};

static uint64_t end_of(const struct mapping *mapping)
{
	return mapping->start.value + mapping->size;
}

static bool is_code_of_file(const struct map *map)
{
	return map && map->is_code && map->object->identity.kind == OBJECT_FILE;
}

static bool lies_within(const struct mapping *inner, const struct mapping *outer)
{
	return mapping_has_address(outer, inner->start) && end_of(inner) <= end_of(outer);
}

/* Finds the map that had a file's code, or may have had, where `memory` is now. */
static const struct map *find_replaced(const struct maps *maps, const struct mapping *memory)
{
	const struct map *old = maps_find_from(maps, memory->start);

	/* Huge pages may reach past the code at either end. Other memory must lie within it. */
	if (!mapping_fits_huge_pages(memory))
		return old && (old->moved || is_code_of_file(old)) &&
				       lies_within(memory, &old->mapping)
			       ? old
			       : NULL;
	for (; old && old->mapping.start.value < end_of(memory); old = maps_next(maps, old))
		if (old->moved || is_code_of_file(old))
			return old;
	return NULL;
}

static struct error *keep_details(struct machine *machine, struct object *object,
				  const struct moved_text *details)
{
	if (!object->moved)
		object->moved = TRY_ALLOC(arena_copy(&machine->arena, details, sizeof(*details)));
	return NULL;
}

/* Marks `map` as memory that may hold the code which `old` would put at its addresses. */
static struct error *mark(struct machine *machine, const struct address_space *space,
			  const struct mmap_record *mmap, uint64_t time, const struct map *old,
			  struct map *map)
{
	const struct moved_text *earlier = old->moved ? old->moved->moved : NULL;
	const struct mapping *placed = earlier ? &old->moved->identity.mapping : &old->mapping;
	struct moved_text details = {
		.file = earlier ? earlier->file : old->object,
		.jit = space->jit,
		/* Memory that grows has not changed: its pages are being moved one by one. */
		.earlier_changes =
			earlier ? earlier->earlier_changes + lies_within(&map->mapping, placed) : 0,
		.was_compared = old == map,
		.may_change = memory_may_change(mmap->protection, time),
		.pid = mmap->pid,
	};
	struct identity identity = {
		.kind = OBJECT_MOVED_TEXT,
		.path = details.file->identity.path,
		.pid = mmap->pid,
		.mapped_at = time,
		.mapping = { map->mapping.start, runtime_to_offset(placed, map->mapping.start),
			     map->mapping.size },
	};

	/* An offset below zero means that the memory begins before the file. */
	if ((int64_t)identity.mapping.offset.value < 0 || details.earlier_changes > MOST_CHANGES)
		return NULL;
	TRY(catalog_object(details.file->system, &identity, &map->moved));
	return keep_details(machine, map->moved, &details);
}

static bool is_unmarked_huge_code(const struct map *map)
{
	return map && map->object->jit && !map->moved && mapping_fits_huge_pages(&map->mapping);
}

/*
 * The maps of a process that was running already come from /proc, in the order of their addresses.
 * There moved text is a hole in a file's code, so it touches what is left of that on one side.
 */
static struct error *note_hole(struct machine *machine, struct address_space *space,
			       const struct mmap_record *mmap, struct map *map)
{
	const struct map *below =
		maps_find(space->maps, RUNTIME_ADDR(map->mapping.start.value - 1));

	if (is_unmarked_huge_code(map) && is_code_of_file(below))
		return mark(machine, space, mmap, 0, below, map);
	if (!is_unmarked_huge_code(below) || !is_code_of_file(map))
		return NULL;

	struct map hole = *below;

	TRY(mark(machine, space, mmap, 0, map, &hole));
	return hole.moved ? maps_insert(machine_edit(machine, space), &hole) : NULL;
}

struct error *moved_maps_note(struct machine *machine, struct address_space *space,
			      const struct mmap_record *mmap, uint64_t time, struct map *map)
{
	if (unlikely(mmap->flags & MAP_ANONYMOUS) && is_code_of_file(map))
		return mark(machine, space, mmap, time, map, map);
	/* The memory is writable at first, and a recording of data addresses has that map too. */
	if (map->object->jit || (path_is_anonymous(mmap->path) && !map->is_code)) {
		const struct map *old = find_replaced(space->maps, &map->mapping);

		if (old)
			return mark(machine, space, mmap, time, old, map);
	}
	return time || !map->is_code ? NULL : note_hole(machine, space, mmap, map);
}

struct error *moved_maps_adopt(struct machine *machine, const struct object *foreign,
			       struct object *object)
{
	const struct moved_text *old = foreign->moved;
	struct moved_text details = { .earlier_changes = old->earlier_changes,
				      .was_compared = old->was_compared,
				      .may_change = old->may_change,
				      .pid = old->pid };

	TRY(machine_adopt_object(machine, old->file, &details.file));
	if (old->jit)
		TRY(machine_adopt_object(machine, old->jit, &details.jit));
	return keep_details(machine, object, &details);
}
