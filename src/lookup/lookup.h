/* From an address to the symbol there, and from a symbol back to its address. */
#pragma once

#include "resolve/found_place.h"

/* Where to look: in the address spaces of a thread context, or in one file that is not loaded. */
struct lookup_scope {
	const struct thread_context *context;
	struct object *file;	       /* if set, addresses are link addresses */
	struct object *const *modules; /* those of a kernel `file`, for queries that name them */
	size_t module_count;
};

/* Finds the function or variable at an address. It is safe from any thread. */
MUST_CHECK struct error *lookup_address(const struct lookup_scope *scope, uint64_t address,
					struct found_place *found);

/* One load of an object. */
struct loaded_object {
	struct object *object;
	const struct map *code; /* a map of its code; NULL for the kernel itself and a lone file */
};

struct loaded_objects {
	VEC(struct loaded_object) list;
};

/*
 * Adds the objects of one address space, MODE_USER or MODE_KERNEL, in address order. A lone file
 * counts as MODE_USER.
 */
MUST_CHECK struct error *lookup_objects(const struct lookup_scope *scope, enum cpu_mode mode,
					struct loaded_objects *objects);

/* Finds the place `offset` bytes into a symbol of the loaded object. */
MUST_CHECK struct error *lookup_in_symbol(const struct lookup_scope *scope,
					  const struct loaded_object *loaded,
					  const struct symbol *symbol, uint64_t offset,
					  struct found_place *found);
