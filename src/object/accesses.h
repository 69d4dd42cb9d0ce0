/* What the kinds of object share to answer object_accesses_in(). */
#pragma once

#include "dataflow/dataflow.h"
#include "format/dwarf/debug_info.h"
#include "object/object.h"

struct shared_btf;

/* The descriptions of an object's types. Either may be NULL, and DWARF is preferred. */
struct object_types {
	struct debug_info *dwarf;
	const struct shared_btf *btf;
};

/* Follows types through a function of the object, as its own operations show it. */
MUST_CHECK struct error *follow_in_object(struct object *object, struct object_types types,
					  const struct symbol *function, struct arena *arena,
					  struct function_accesses *accesses);
/* Follows types through a function of `image`, which is the object in some other form. */
MUST_CHECK struct error *follow_in_image(struct object *object, struct object_types types,
					 struct code_image *image, struct global_symbol function,
					 struct arena *arena, struct function_accesses *accesses);

void access_cache_free(struct access_cache *cache);
