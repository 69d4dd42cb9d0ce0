/* Flattens address ranges that may overlap, so that one search finds the owner of an address. */
#pragma once

#include "base/address.h"
#include "base/vec.h"

#define NO_OWNER UINT64_MAX

struct owned_range {
	uint64_t start, end;
	uint64_t owner;
};

struct range_list {
	VEC(struct owned_range) ranges;
	uint64_t lowest_code; /* see lowest_code_address() */
	bool had_discarded;   /* range_list_add() was given a range of discarded code */
};

struct range_boundary {
	uint64_t start;
	uint64_t owner; /* from there to the next boundary */
};

/* A zeroed map is empty. */
struct range_map {
	VEC(struct range_boundary) boundaries;
};

/* Adds a range, unless it is empty or belongs to discarded code. */
MUST_CHECK struct error *range_list_add(struct range_list *list, struct owned_range range);

/* Builds the map, and reorders the list. Where ranges overlap, the highest owner wins. */
MUST_CHECK struct error *range_map_build(struct range_list *list, struct range_map *map);
uint64_t range_map_owner(const struct range_map *map, struct link_addr address);

static inline void range_list_free(struct range_list *list)
{
	vec_free(&list->ranges);
}

static inline void range_map_free(struct range_map *map)
{
	vec_free(&map->boundaries);
}
