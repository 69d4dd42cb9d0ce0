#include "machine/maps.h"

enum {
	ORDER = 16
};

/*
 * A node of a B+ tree, ordered by address. A binary tree of many maps would miss the cache at every
 * level, in a search and in a copy. No node is empty, and sparse ones are not merged.
 */
struct maps {
	uint32_t references;
	uint16_t count;
	bool is_leaf;
	uint64_t lasts[ORDER]; /* the last address of each entry */
	union {
		struct map maps[ORDER];
		struct maps *children[ORDER]; /* a node with these is allocated no larger */
	};
};

/* A map may end at the very top of memory, where an exclusive end would wrap. */
static uint64_t last_address(const struct mapping *mapping)
{
	return mapping->start.value + mapping->size - 1;
}

static size_t entries_below(const struct maps *node, uint64_t address)
{
	size_t count = 0;

	for (size_t i = 0; i < node->count; i++)
		count += node->lasts[i] < address;
	return count;
}

/* Also gives where the gap below that map begins, unless no map lies below. */
static ALWAYS_INLINE const struct map *search(const struct maps *node, uint64_t address,
					      uint64_t *gap_start)
{
	while (node) {
		size_t index = entries_below(node, address);

		if (index)
			*gap_start = node->lasts[index - 1] + 1;
		if (index == node->count)
			break;
		if (node->is_leaf)
			return &node->maps[index];
		node = node->children[index];
	}
	return NULL;
}

const struct map *maps_find_from(const struct maps *maps, struct runtime_addr address)
{
	return search(maps, address.value, &(uint64_t){ 0 });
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
	uint64_t start = 0;
	const struct map *above = search(maps, address.value, &start);
	uint64_t end = above ? above->mapping.start.value : UINT64_MAX;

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
	for (size_t i = 0; !maps->is_leaf && i < maps->count; i++)
		maps_release(maps->children[i]);
	free(maps);
}

static size_t entry_size(bool is_leaf)
{
	return is_leaf ? sizeof(struct map) : sizeof(struct maps *);
}

static struct maps *new_node(bool is_leaf)
{
	struct maps *node = malloc(offsetof(struct maps, maps) + ORDER * entry_size(is_leaf));

	if (node) {
		node->references = 1;
		node->count = 0;
		node->is_leaf = is_leaf;
	}
	return node;
}

static uint64_t last_of(const struct maps *node)
{
	return node->lasts[node->count - 1];
}

/* Makes the entries of `from`, from `first` on, the entries of `to` from `place` on. */
static void move_tail(struct maps *to, size_t place, const struct maps *from, size_t first)
{
	size_t count = from->count - first, size = entry_size(from->is_leaf);

	memmove(to->lasts + place, from->lasts + first, count * sizeof(*to->lasts));
	memmove((char *)to->maps + place * size, (const char *)from->maps + first * size,
		count * size);
	to->count = (uint16_t)(place + count);
}

/* Copies a node that another tree shares, so that it may be changed. Its parent must be private. */
static struct error *make_private(struct maps **link)
{
	struct maps *shared = *link;

	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an emptied child leaves its node */
	if (shared->references == 1)
		return NULL;

	struct maps *copy = TRY_ALLOC(new_node(shared->is_leaf));

	move_tail(copy, 0, shared, 0);
	for (size_t i = 0; !copy->is_leaf && i < copy->count; i++)
		maps_retain(copy->children[i]);
	shared->references--;
	*link = copy;
	return NULL;
}

static void insert_child(struct maps *parent, size_t index, struct maps *child)
{
	move_tail(parent, index + 1, parent, index);
	parent->children[index] = child;
	parent->lasts[index] = last_of(child);
}

/* Halves a full child. Both nodes must be private, and the parent must have room. */
static struct error *split_child(struct maps *parent, size_t index)
{
	struct maps *lower = parent->children[index];
	struct maps *upper = TRY_ALLOC(new_node(lower->is_leaf));

	move_tail(upper, 0, lower, ORDER / 2);
	lower->count = ORDER / 2;
	parent->lasts[index] = last_of(lower);
	insert_child(parent, index + 1, upper);
	return NULL;
}

/* The node must be private, and have room. */
static struct error *add_below(struct maps *node, const struct map *map)
{
	uint64_t last = last_address(&map->mapping);
	size_t index = entries_below(node, last);

	if (node->is_leaf) {
		move_tail(node, index + 1, node, index);
		node->maps[index] = *map;
		node->lasts[index] = last;
		return NULL;
	}
	index -= index == node->count;
	TRY(make_private(&node->children[index]));
	if (node->children[index]->count == ORDER) {
		TRY(split_child(node, index));
		index += node->lasts[index] < last;
	}
	TRY(add_below(node->children[index], map));
	node->lasts[index] = last_of(node->children[index]);
	return NULL;
}

/* The map must overlap no other. */
static struct error *add_map(struct maps **root, const struct map *map)
{
	if (!*root || (*root)->count == ORDER) {
		struct maps *above = TRY_ALLOC(new_node(!*root));

		if (*root)
			insert_child(above, 0, *root);
		*root = above;
	}
	TRY(make_private(root));
	return add_below(*root, map);
}

/* Removes the map that ends at `last`, which must exist. A node that this empties becomes NULL. */
static struct error *remove_map(struct maps **link, uint64_t last)
{
	TRY(make_private(link));

	struct maps *node = *link;
	size_t index = entries_below(node, last);

	if (!node->is_leaf)
		TRY(remove_map(&node->children[index], last));
	if (!node->is_leaf && node->children[index])
		node->lasts[index] = last_of(node->children[index]);
	else
		move_tail(node, index, node, index + 1);
	if (!node->count)
		free(TAKE(*link));
	return NULL;
}

static struct error *add_part(struct maps **maps, struct map map, uint64_t first, uint64_t last)
{
	map.mapping = (struct mapping){
		.start = RUNTIME_ADDR(first),
		.offset = runtime_to_offset(&map.mapping, RUNTIME_ADDR(first)),
		.size = last - first + 1,
	};
	return add_map(maps, &map);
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

		TRY(remove_map(maps, last_address(&old.mapping)));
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
	return fitted.mapping.size ? add_map(maps, &fitted) : NULL;
}
