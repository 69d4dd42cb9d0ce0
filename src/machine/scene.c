#include "machine/scene.h"

struct location map_locate(const struct map *map, enum cpu_mode mode, struct runtime_addr address)
{
	const struct mapping *mapping = &map->mapping;

	return (struct location){
		.object = map->object,
		.offset = runtime_to_offset(mapping, address),
		.mode = mode,
		.left = mapping->start.value + mapping->size - address.value,
		.is_code = map->is_code,
	};
}

static struct error *locate_in_space(const struct space *space, enum cpu_mode mode,
				     struct runtime_addr address, struct location *location)
{
	const struct map *map = maps_find(space->maps, address);

	if (map) {
		*location = map_locate(map, mode, address);
		return NULL;
	}
	*location = (struct location){ .offset = FILE_OFFSET(address.value), .mode = mode };
	if (!space->kernel)
		return NULL;

	struct map kernel = { space->kernel->identity.mapping, space->kernel, true };
	bool is_covered;

	if (mapping_has_address(&kernel.mapping, address)) {
		*location = map_locate(&kernel, mode, address);
		return NULL;
	}
	TRY(object_covers(space->kernel, location->offset, &is_covered));
	if (is_covered) {
		*location = map_locate(&kernel, mode, address);
		/* No map ends it: reading stops with its section. */
		location->left = -address.value;
	}
	return NULL;
}

struct error *scene_locate(const struct scene *scene, enum cpu_mode mode,
			   struct runtime_addr address, struct location *location)
{
	static const enum cpu_mode guesses[] = { MODE_USER, MODE_KERNEL, MODE_GUEST_USER,
						 MODE_GUEST_KERNEL };

	if (mode != MODE_UNKNOWN)
		return locate_in_space(&scene->spaces[mode], mode, address, location);

	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++) {
		TRY(locate_in_space(&scene->spaces[guesses[i]], guesses[i], address, location));
		if (location->object)
			return NULL;
	}
	location->mode = MODE_UNKNOWN;
	return NULL;
}

struct scene *scene_retain(struct scene *scene)
{
	scene->references++;
	return scene;
}

void scene_release(struct scene *scene)
{
	if (!scene || --scene->references)
		return;
	for (size_t mode = 0; mode < ARRAY_SIZE(scene->spaces); mode++)
		maps_release(scene->spaces[mode].maps);
	maps_release(scene->before_exec);
	free(scene);
}
