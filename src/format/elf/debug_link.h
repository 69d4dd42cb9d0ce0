/* Reads .gnu_debuglink, by which a stripped program names its debug file. */
#pragma once

#include "format/elf/elf_file.h"

struct debug_link {
	const char *name; /* in the program's image; NULL if there is no link */
	uint32_t crc;	  /* of the whole debug file */
};

/* `program` may be NULL. */
struct debug_link debug_link_of(const struct elf_file *program);
