/*
 * An address space at one moment: a set of maps that do not overlap.
 *
 * It is a persistent tree. A fork or a snapshot takes a reference, and a change copies only the
 * nodes that others still share, so workers read a sample's space without locks while later
 * records are applied. Only the sequential stage changes a space or its references.
 */
#pragma once

#include "object/object.h"

struct map {
	struct mapping mapping;
	struct object *object;
	struct object *moved; /* the OBJECT_MOVED_TEXT that this memory is, or NULL */
	uint32_t census;      /* the number of the last map_census before it was made */
	bool is_code;
	bool may_hold_jit_code; /* the space's JIT object has what its logs list in this map */
};

/* NULL is the empty space. */
struct maps;

/* The map that holds the address, or NULL. */
const struct map *maps_find(const struct maps *maps, struct runtime_addr address);
/* The lowest map that holds the address or lies above it, or NULL. */
const struct map *maps_find_from(const struct maps *maps, struct runtime_addr address);
/* The next map in the order of addresses, or NULL after the last. */
const struct map *maps_next(const struct maps *maps, const struct map *map);

#define maps_for_each(each, maps)                                                  \
	for (const struct map *each = maps_find_from(maps, RUNTIME_ADDR(0)); each; \
	     each = maps_next(maps, each))

/* The stretch between two maps that holds an unmapped address. */
struct mapping maps_gap_at(const struct maps *maps, struct runtime_addr address);

/*
 * The new map replaces whatever it overlaps. After a failure the space is still valid, but may lack
 * maps.
 */
MUST_CHECK struct error *maps_insert(struct maps **maps, const struct map *map);
MUST_CHECK struct error *maps_remove(struct maps **maps, struct runtime_addr start, uint64_t size);

struct maps *maps_retain(struct maps *maps);
void maps_release(struct maps *maps);
