/*
 * Parses what GNU objdump says about a file. The library starts no process, so the caller runs it.
 */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/vec.h"

/* The means to run objdump, which the caller embeds in a struct of its own. */
struct objdump {
	/*
	 * `arguments` end with NULL and leave out the program. objdump must inherit `fd`, and its
	 * standard output goes to `output`. ERROR_UNSUPPORTED means that it cannot be started.
	 */
	struct error *(*run)(struct objdump *objdump, const char *const *arguments, int fd,
			     struct sink *output);
};

struct objdump_input {
	struct objdump *objdump;
	const char *path; /* for objdump to open: perhaps a /proc/self/fd name of `fd` */
	int fd;
};

struct objdump_section {
	const char *name;
	uint64_t address, size, file_offset;
};

/* The sections of a file that are loaded and have contents. The list starts zeroed. */
struct objdump_sections {
	VEC(struct objdump_section) list;
	struct arena arena;
};

MUST_CHECK struct error *objdump_list_sections(const struct objdump_input *input,
					       struct objdump_sections *sections);
void objdump_sections_free(struct objdump_sections *sections);

struct objdump_request {
	const struct objdump_section *const *sections;
	size_t section_count;
	uint64_t start, stop; /* addresses; both 0 for all */

	/*
	 * `contents` gets each row's bytes. `relocation`, if set, gets each relocated field first.
	 */
	void (*contents)(void *context, const struct objdump_section *section, uint64_t address,
			 struct bytes bytes);
	void (*relocation)(void *context, const struct objdump_section *section, uint64_t address,
			   size_t size);
	void *context;
};

MUST_CHECK struct error *objdump_dump(const struct objdump_input *input,
				      const struct objdump_request *request);
