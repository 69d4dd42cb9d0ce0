/* Finds the function or variable at any address, even where no map was recorded for variables. */
#pragma once

#include "machine/thread_context.h"

/* A place in an object, with its runtime and link addresses as far as they are known. */
struct found_place {
	struct object *object; /* NULL if nothing is mapped there */
	struct place place;
	struct symbol symbol;
	struct runtime_addr runtime;
	struct link_addr link;
	bool has_runtime, has_link;
};

/* Looks in each of a thread's address spaces. All of these are safe from any thread. */
MUST_CHECK struct error *place_of_address(const struct thread_context *context,
					  struct runtime_addr address, struct found_place *found);
/* Leaves `found` as it is if the file has no such address. */
MUST_CHECK struct error *place_in_file(struct object *file, struct link_addr address,
				       struct found_place *found);

/* Sets the link address of a place, by the segment that holds `inside`. */
MUST_CHECK struct error *found_place_link(struct found_place *found, struct file_offset inside);
/* Finds how far the file of a map of code was moved from its link addresses. */
MUST_CHECK struct error *find_load_bias(const struct map *code, bool *found, uint64_t *bias);
