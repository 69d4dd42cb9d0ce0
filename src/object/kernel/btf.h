/* Finds the BTF of the kernel or a module: in its file, or else in the running kernel's /sys. */
#pragma once

#include "format/kernel/btf_types.h"
#include "object/kernel/file_search.h"

/* A zeroed struct has not searched yet. */
struct shared_btf {
	struct once once;
	const struct stored_btf *stored; /* held by the catalog */
	struct btf_types *types;	 /* NULL if there is none */
	struct table shared_names;	 /* those that several of the object's symbols have */
};

/*
 * `file` is one that was accepted for the object, or NULL. `found` is `btf`, or NULL if the object
 * has no BTF.
 */
MUST_CHECK struct error *shared_btf_get(struct shared_btf *btf, struct object *object,
					const struct elf_file *file,
					const struct shared_btf **found);
void shared_btf_free(struct shared_btf *btf);

/* Either argument may be NULL. */
static inline bool btf_name_is_shared(const struct shared_btf *btf, const char *name)
{
	return btf && name && table_get(&btf->shared_names, hash_string(name));
}

/* Yields the BTF of a kernel's object, which a module's adds to, or NULL. */
MUST_CHECK struct error *kernel_object_btf(struct object *kernel, const struct shared_btf **btf);
