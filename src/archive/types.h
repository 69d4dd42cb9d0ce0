/* Stores types and accesses in an archive, and reads them back. docs/archive.md has the format. */
#pragma once

#include "archive/decode.h"
#include "archive/encode.h"

/* The types that one object's facts have numbered so far, from 1. A zeroed struct has none. */
struct type_numbers {
	struct table by_hash;
};

/* Returns 0 for a type that has no number yet. */
uint64_t type_number(const struct type_numbers *numbers, const struct data_type *type);
/* Gives a type the next number. */
MUST_CHECK struct error *type_numbers_add(struct type_numbers *numbers,
					  const struct data_type *type);

/* Returns the type at `index` among those that `type` holds by value, or NULL past the last. */
const struct data_type *type_held(const struct data_type *type, size_t index);

/* All the types that these refer to must have numbers. */
void encode_type(struct encoder to, const struct data_type *type,
		 const struct type_numbers *numbers);
void encode_accesses(struct encoder to, const struct function_accesses *accesses,
		     const struct type_numbers *numbers);

struct stored_types {
	VEC(const struct data_type *) list; /* by number, less one */
};

/* Adds the next type, which is allocated in `arena`. */
MUST_CHECK struct error *decode_type(struct decoder *from, struct arena *arena,
				     struct stored_types *types);
MUST_CHECK struct error *decode_accesses(struct decoder *from, const struct stored_types *types,
					 struct arena *arena, struct function_accesses *accesses);
