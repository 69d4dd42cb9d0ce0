#include "machine/kernel_maps.h"

static struct error *end_map_at(struct maps **maps, struct runtime_addr address)
{
	const struct map *map = maps_find(*maps, address);

	if (!map)
		return NULL;
	return maps_remove(maps, address,
			   map->mapping.start.value + map->mapping.size - address.value);
}

struct error *kernel_maps_load_module(struct maps **maps, struct map module, bool size_is_exact)
{
	struct mapping *mapping = &module.mapping;

	TRY(end_map_at(maps, mapping->start));

	const struct map *next = maps_find_from(*maps, mapping->start);

	if (next && !size_is_exact)
		mapping->size =
			MIN(mapping->size, next->mapping.start.value - mapping->start.value);
	return maps_insert(maps, &module);
}

struct error *kernel_maps_unload(struct maps **maps, struct runtime_addr start)
{
	const struct map *map = maps_find(*maps, start);

	return map && map->mapping.start.value == start.value ? end_map_at(maps, start) : NULL;
}
