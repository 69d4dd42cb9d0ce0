#include "machine/thread_context.h"

#include "object/user/moved_text.h"

/* Converts an address that lies in `map` to a place in the map's object. */
static struct mapped_address map_locate(const struct map *map, enum cpu_mode mode,
					struct runtime_addr address)
{
	const struct mapping *mapping = &map->mapping;
	/* The kernel's sections may lie outside its map, and it knows where they end. */
	bool is_kernel = map->object && map->object->identity.kind == OBJECT_KERNEL;

	return (struct mapped_address){
		.object = map->object,
		.offset = runtime_to_offset(mapping, address),
		.mode = mode,
		.left = (is_kernel ? 0 : mapping->start.value + mapping->size) - address.value,
		.is_code = map->is_code,
	};
}

/* Offsets are addresses in a gap, as they are in the kernel. */
static struct mapping overlap(struct mapping a, struct mapping b)
{
	uint64_t start = MAX(a.start.value, b.start.value);

	return (struct mapping){ RUNTIME_ADDR(start), FILE_OFFSET(start),
				 MIN(a.size - (start - a.start.value),
				     b.size - (start - b.start.value)) };
}

/*
 * Gives an address in a file that is no program to the JIT object, if a log ever lists it. The map
 * is narrowed to the addresses that are sure to get the same answer.
 */
static struct error *offer_to_jit(struct object *jit, struct runtime_addr address, struct map *map)
{
	struct file_offset in_file = runtime_to_offset(&map->mapping, address);
	struct place place = { FILE_OFFSET(address.value) };
	struct symbol symbol = { 0 };
	struct segment segment;

	TRY(object_segment_at(map->object, in_file, &segment));
	if (segment.size)
		return NULL;
	TRY(object_version(jit, place.offset, UINT64_MAX, &place.version));
	if (!place.version) {
		map->mapping = (struct mapping){ address, in_file, 1 };
		return NULL;
	}
	TRY(object_symbol_at(jit, place, &symbol));
	if (!symbol.size)
		symbol = (struct symbol){ .offset = place.offset, .size = 1 };
	map->mapping = overlap(map->mapping, (struct mapping){ RUNTIME_ADDR(symbol.offset.value),
							       symbol.offset, symbol.size });
	map->object = jit;
	return NULL;
}

/* Makes a map of anonymous memory one of the file whose code it holds, if the evidence allows. */
static struct error *offer_to_file(struct object *jit, struct runtime_addr address, struct map *map)
{
	struct object *owner;

	TRY(moved_text_owner(map->moved, jit, &owner));
	if (!owner)
		return NULL;
	map->object = owner;
	map->mapping.offset = runtime_to_offset(&map->moved->identity.mapping, map->mapping.start);
	return owner == map->moved ? offer_to_jit(jit, address, map) : NULL;
}

struct error *space_map_at(const struct address_space *space, struct runtime_addr address,
			   struct map *map)
{
	const struct map *found = maps_find(space->maps, address);
	struct object *kernel = space->kernel;

	*map = found ? *found : (struct map){ maps_gap_at(space->maps, address) };
	if (found)
		map->object = space_object(space, found);
	if (unlikely(map->moved) && map->is_code)
		return offer_to_file(space->jit, address, map);
	if (unlikely(map->may_hold_jit_code))
		return offer_to_jit(space->jit, address, map);
	if (found || !kernel)
		return NULL;
	if (mapping_has_address(&kernel->identity.mapping, address)) {
		*map = (struct map){
			.mapping = overlap(map->mapping, kernel->identity.mapping),
			.object = kernel,
			.is_code = true,
		};
		return NULL;
	}

	map->mapping = (struct mapping){ address, FILE_OFFSET(address.value), 1 };
	TRY(object_covers(kernel, map->mapping.offset, &map->is_code));
	map->object = map->is_code ? kernel : NULL;
	return NULL;
}

static struct error *locate_in_space(const struct address_space *space, enum cpu_mode mode,
				     struct runtime_addr address, struct mapped_address *location)
{
	struct map map;

	TRY(space_map_at(space, address, &map));
	*location = map_locate(&map, mode, address);
	return NULL;
}

struct error *thread_context_locate(const struct thread_context *context, enum cpu_mode mode,
				    struct runtime_addr address, struct mapped_address *location)
{
	static const enum cpu_mode guesses[] = { MODE_USER, MODE_KERNEL, MODE_GUEST_USER,
						 MODE_GUEST_KERNEL };

	if (mode != MODE_UNKNOWN)
		return locate_in_space(&context->spaces[mode], mode, address, location);

	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++) {
		TRY(locate_in_space(&context->spaces[guesses[i]], guesses[i], address, location));
		if (location->object)
			return NULL;
	}
	location->mode = MODE_UNKNOWN;
	return NULL;
}

struct thread_context *thread_context_retain(struct thread_context *context)
{
	context->references++;
	return context;
}

void thread_context_release(struct thread_context *context)
{
	if (!context || --context->references)
		return;
	for (size_t mode = 0; mode < ARRAY_SIZE(context->spaces); mode++)
		maps_release(context->spaces[mode].maps);
	maps_release(context->before_exec);
	free(context);
}
