/*
 * Follows types through one function's code, from its variables to its accesses of memory.
 *
 *   graph.c     decodes the function, and finds its blocks
 *   declared.c  says what the variables put in each register, and locate.c what is at an address
 *   value.c     says what is known of a value, and what is left of that where paths meet
 *   state.c     runs one instruction on such values
 *   flow.c      runs the blocks until nothing changes, and then notes each access
 */
#pragma once

#include "base/arch.h"
#include "dataflow/access.h"
#include "format/kernel/patch_sites.h"
#include "format/types/type_source.h"

/*
 * The program around a function, at the addresses that its types use. An implementation embeds this
 * struct. An operation that fails keeps its error in `error`, and yields nothing.
 */
struct code_image {
	/* Reads up to `size` bytes of code or constants, and returns how many. */
	size_t (*read)(struct code_image *image, uint64_t address, uint8_t *buffer, size_t size);
	/* A GOT slot is called NAME@got. The name of a PLT stub is its function's. */
	struct global_symbol (*symbol_at)(struct code_image *image, uint64_t address,
					  bool is_per_cpu);
	struct patch_site (*patch_at)(struct code_image *image, uint64_t address);

	enum arch arch;
	bool is_kernel;
	/* The lowest plain number that is an address; UINT64_MAX if the code can lie anywhere. */
	uint64_t lowest_address;
	struct error *error;
};

/*
 * `types` may be NULL, and the code alone then tells which instructions access memory. The results
 * are in `arena`, and point to the source's types.
 */
MUST_CHECK struct error *find_accesses(struct code_image *image, struct type_source *types,
				       const struct global_symbol *function, struct arena *arena,
				       struct function_accesses *accesses);
