#include "machine/maps.h"

/* A node of an AVL tree, ordered by address. */
struct maps {
	struct map map;
	struct maps *child[2];
	uint32_t references;
	int height;
};

enum {
	LOWER,
	HIGHER
};

/* A map may end at the very top of memory, where an exclusive end would wrap. */
static uint64_t last_address(const struct mapping *mapping)
{
	return mapping->start.value + mapping->size - 1;
}

const struct map *maps_find_from(const struct maps *maps, struct runtime_addr address)
{
	const struct map *above = NULL;

	while (maps) {
		if (mapping_has_address(&maps->map.mapping, address))
			return &maps->map;

		bool is_above = maps->map.mapping.start.value > address.value;

		above = is_above ? &maps->map : above;
		maps = maps->child[is_above ? LOWER : HIGHER];
	}
	return above;
}

const struct map *maps_find(const struct maps *maps, struct runtime_addr address)
{
	const struct map *map = maps_find_from(maps, address);

	return map && mapping_has_address(&map->mapping, address) ? map : NULL;
}

const struct map *maps_next(const struct maps *maps, const struct map *map)
{
	uint64_t last = last_address(&map->mapping);

	return last == UINT64_MAX ? NULL : maps_find_from(maps, RUNTIME_ADDR(last + 1));
}

struct mapping maps_gap_at(const struct maps *maps, struct runtime_addr address)
{
	uint64_t start = 0, end = UINT64_MAX;

	while (maps) {
		const struct mapping *mapping = &maps->map.mapping;
		bool is_above = mapping->start.value > address.value;

		if (is_above)
			end = mapping->start.value;
		else
			start = last_address(mapping) + 1;
		maps = maps->child[is_above ? LOWER : HIGHER];
	}
	return (struct mapping){ RUNTIME_ADDR(start), FILE_OFFSET(start), end - start };
}

struct maps *maps_retain(struct maps *maps)
{
	if (maps)
		maps->references++;
	return maps;
}

void maps_release(struct maps *maps)
{
	if (!maps || --maps->references)
		return;
	maps_release(maps->child[LOWER]);
	maps_release(maps->child[HIGHER]);
	free(maps);
}

/*
 * Copies the node if another tree shares it, so that it may be changed. Its parent must be private
 * already.
 */
static struct error *make_private(struct maps **link)
{
	struct maps *shared = *link;

	if (shared->references == 1)
		return NULL;

	struct maps *copy = TRY_ALLOC(malloc(sizeof(*copy)));

	*copy = *shared;
	copy->references = 1;
	maps_retain(copy->child[LOWER]);
	maps_retain(copy->child[HIGHER]);
	shared->references--;
	*link = copy;
	return NULL;
}

static int height(const struct maps *node)
{
	return node ? node->height : 0;
}

static void measure(struct maps *node)
{
	node->height = 1 + MAX(height(node->child[LOWER]), height(node->child[HIGHER]));
}

/* Lifts the child on `side` into its parent's place. */
static struct error *rotate(struct maps **link, int side)
{
	TRY(make_private(link));
	TRY(make_private(&(*link)->child[side]));

	struct maps *parent = *link, *child = parent->child[side];

	parent->child[side] = child->child[!side];
	child->child[!side] = parent;
	measure(parent);
	measure(child);
	*link = child;
	return NULL;
}

static struct error *rebalance(struct maps **link)
{
	struct maps *node = *link;
	int taller = height(node->child[HIGHER]) > height(node->child[LOWER]);
	const struct maps *child = node->child[taller];

	measure(node);
	if (!child || child->height - height(node->child[!taller]) < 2)
		return NULL;
	if (height(child->child[!taller]) > height(child->child[taller]))
		TRY(rotate(&node->child[taller], !taller));
	return rotate(link, taller);
}

static struct error *add_node(struct maps **link, const struct map *map)
{
	if (!*link) {
		*link = TRY_ALLOC(malloc(sizeof(**link)));
		**link = (struct maps){ .map = *map, .references = 1, .height = 1 };
		return NULL;
	}
	TRY(make_private(link));

	struct maps *node = *link;

	TRY(add_node(&node->child[map->mapping.start.value > node->map.mapping.start.value], map));
	return rebalance(link);
}

/* Removes the map that starts at `start`, if one does. */
static struct error *remove_node(struct maps **link, struct runtime_addr start)
{
	if (!*link)
		return NULL;
	TRY(make_private(link));

	struct maps *node = *link;

	if (start.value != node->map.mapping.start.value) {
		TRY(remove_node(&node->child[start.value > node->map.mapping.start.value], start));
	} else if (node->child[HIGHER]) {
		struct map next = *maps_find_from(node->child[HIGHER], start);

		TRY(remove_node(&node->child[HIGHER], next.mapping.start));
		node->map = next;
	} else {
		*link = node->child[LOWER];
		free(node);
		return NULL;
	}
	return rebalance(link);
}

static struct error *add_part(struct maps **maps, struct map map, uint64_t first, uint64_t last)
{
	map.mapping = (struct mapping){
		.start = RUNTIME_ADDR(first),
		.offset = runtime_to_offset(&map.mapping, RUNTIME_ADDR(first)),
		.size = last - first + 1,
	};
	return add_node(maps, &map);
}

/* Keeps a size from a recording from running past the top of memory. */
static uint64_t fitting_size(struct runtime_addr start, uint64_t size)
{
	return start.value ? MIN(size, -start.value) : size;
}

struct error *maps_remove(struct maps **maps, struct runtime_addr start, uint64_t size)
{
	uint64_t last = start.value + fitting_size(start, size) - 1;

	while (size) {
		const struct map *found = maps_find_from(*maps, start);

		if (!found || found->mapping.start.value > last)
			break;

		struct map old = *found;

		TRY(remove_node(maps, old.mapping.start));
		if (old.mapping.start.value < start.value)
			TRY(add_part(maps, old, old.mapping.start.value, start.value - 1));
		if (last_address(&old.mapping) > last)
			TRY(add_part(maps, old, last + 1, last_address(&old.mapping)));
	}
	return NULL;
}

struct error *maps_insert(struct maps **maps, const struct map *map)
{
	struct map fitted = *map;

	fitted.mapping.size = fitting_size(map->mapping.start, map->mapping.size);
	TRY(maps_remove(maps, fitted.mapping.start, fitted.mapping.size));
	return fitted.mapping.size ? add_node(maps, &fitted) : NULL;
}
