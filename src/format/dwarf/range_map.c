#include "format/dwarf/range_map.h"

#include "base/sort.h"

/* A binary heap with the highest owner on top. */
struct range_heap {
	struct owned_range *items;
	size_t count;
};

static void heap_push(struct range_heap *heap, struct owned_range range)
{
	size_t hole = heap->count++;

	for (; hole && heap->items[(hole - 1) / 2].owner < range.owner; hole = (hole - 1) / 2)
		heap->items[hole] = heap->items[(hole - 1) / 2];
	heap->items[hole] = range;
}

static void heap_pop(struct range_heap *heap)
{
	struct owned_range *items = heap->items, last = items[--heap->count];
	size_t hole = 0;

	for (size_t child; (child = 2 * hole + 1) < heap->count; hole = child) {
		child += child + 1 < heap->count && items[child + 1].owner > items[child].owner;
		if (items[child].owner <= last.owner)
			break;
		items[hole] = items[child];
	}
	items[hole] = last;
}

struct error *range_list_add(struct range_list *list, struct owned_range range)
{
	if (range.start < range.end && range.start >= list->lowest_code)
		return vec_push(&list->ranges, range);
	list->had_discarded |=
		range.start < list->lowest_code ? range.end != 0 : range.start > range.end;
	return NULL;
}

/* Sweeps from low addresses to high. The heap of open ranges reuses the list's finished part. */
struct error *range_map_build(struct range_list *list, struct range_map *map)
{
	struct owned_range *ranges = list->ranges.items;
	struct range_heap open = { ranges };
	uint64_t owner = NO_OWNER;

	TRY(sort_by_key(ranges, list->ranges.count, sizeof(*ranges)));
	for (size_t next = 0, count = list->ranges.count; next < count || open.count;) {
		uint64_t here = MIN(next < count ? ranges[next].start : UINT64_MAX,
				    open.count ? open.items->end : UINT64_MAX);

		while (next < count && ranges[next].start == here)
			heap_push(&open, ranges[next++]);
		while (open.count && open.items->end <= here)
			heap_pop(&open);

		uint64_t winner = open.count ? open.items->owner : NO_OWNER;

		if (winner != owner)
			TRY(vec_push(&map->boundaries, (struct range_boundary){ here, winner }));
		owner = winner;
	}
	return NULL;
}

uint64_t range_map_owner(const struct range_map *map, struct link_addr address)
{
	size_t count = count_keys_up_to(map->boundaries.items, map->boundaries.count,
					sizeof(struct range_boundary), address.value);

	return count ? map->boundaries.items[count - 1].owner : NO_OWNER;
}
