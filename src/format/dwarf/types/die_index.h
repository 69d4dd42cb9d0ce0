/* Finds a unit's variables, functions and types, which DWARF offers no way to look up. */
#pragma once

#include "base/limits.h"
#include "format/dwarf/die.h"

struct indexed_die {
	uint64_t key;
	struct die_ref ref;
};

struct indexed_dies {
	VEC(struct indexed_die) list; /* by key */
};

/* A namespace, or a type that may have others inside it. */
struct naming_scope {
	uint64_t start, end; /* of its children, in .debug_info */
	const char *name;
	uint64_t key;	/* as from scoped_key() */
	uint64_t outer; /* the number of the scope around it, from 1 */
};

/* A zeroed index is empty. */
struct die_index {
	struct indexed_dies by_address;	 /* variables and functions */
	struct indexed_dies definitions; /* structs and unions, by scoped_key() */

	/* Only an index that was read in full has these. */
	struct indexed_dies by_symbol; /* variables and functions, by scoped_key() alone */
	VEC(struct naming_scope) scopes;
};

/*
 * Adds a unit to an empty index. Unless `in_full`, it takes only what another unit may refer to
 * without describing it, which is many times quicker.
 */
MUST_CHECK struct error *die_index_read(struct die_index *index, const struct dwarf_unit *unit,
					bool in_full);
/* Adds what another unit may refer to. Call die_index_sort() after the last one. */
MUST_CHECK struct error *die_index_append(struct die_index *index, const struct die_index *more);
MUST_CHECK struct error *die_index_sort(struct die_index *index);
void die_index_free(struct die_index *index);
size_t die_index_memory(const struct die_index *index);

/* Yields the entries with the greatest key that is at most `key`, and returns how many. */
size_t indexed_dies_up_to(const struct indexed_dies *dies, uint64_t key,
			  const struct indexed_die **first);

/* Returns the innermost scope around the DIE at `offset`, or NULL. */
const struct naming_scope *die_index_scope_of(const struct die_index *index, uint64_t offset);

static inline const struct naming_scope *scope_around(const struct die_index *index,
						      const struct naming_scope *scope)
{
	return scope->outer ? &index->scopes.items[scope->outer - 1] : NULL;
}

/* Hashes a name with the scopes that qualify it. `scope` may be NULL. */
static inline uint64_t scoped_key(const struct naming_scope *scope, const char *name)
{
	return hash_add(scope ? scope->key : 0, hash_bytes(name, strnlen(name, LIMIT_TYPE_NAME)));
}
