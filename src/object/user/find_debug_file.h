/* Lists where a separate debug file may be: under the build-id, or where the debug link points. */
#pragma once

#include "base/arena.h"
#include "format/elf/elf_file.h"

struct debug_place {
	const char *path;
	bool is_linked; /* the debug link names it */
	/* If nothing is there, `why` does not mention the place. */
	bool is_long_shot;
};

/* A zeroed list is empty. */
struct debug_places {
	VEC(struct debug_place) list; /* the likeliest first */
	uint32_t link_crc;
	struct arena arena;
};

/* Lists the places for the program that ran at `path`. `program` may be NULL, and `id` empty. */
MUST_CHECK struct error *debug_places_list(const struct elf_file *program, const char *path,
					   const struct build_id *id, struct debug_places *places);
void debug_places_free(struct debug_places *places);
