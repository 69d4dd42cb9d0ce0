/* Where a separate debug file may be: under the build-id, or where the debug link points. */
#pragma once

#include "base/arena.h"
#include "format/elf/elf_file.h"

struct debug_place {
	const char *path;
	bool is_linked; /* the debug link names it */
	bool is_long_shot;
};

/* A zeroed one is empty. */
struct debug_places {
	VEC(struct debug_place) list; /* the likeliest first */
	uint32_t link_crc;
	struct arena arena;
};

/* For the program that ran at `path`. It may be NULL, and `id` empty. */
MUST_CHECK struct error *debug_places_list(const struct elf_file *program, const char *path,
					   const struct build_id *id, struct debug_places *places);
void debug_places_free(struct debug_places *places);
