/*
 * The files and records by which `record` keeps a module for when it is gone. Each build has an
 * entry in the build-id cache, with whichever of the KEPT_* members could be had. A kcore_dir has
 * them as files named BUILD-ID.MEMBER.
 *
 * Init code lies apart from the rest and is freed first, so it has a map of its own: a kernel MMAP
 * record named MODULE_INIT_SECTION, whose offset is the module's address. The same record with a
 * size of 0 ends it. perf skips both.
 */
#pragma once

#include "object/identity.h"

#define KEPT_FILE "elf"
/* These list the functions in the format of kallsyms, as if the code began at KEPT_START. */
#define KEPT_SYMBOLS "symbols"
#define KEPT_INIT_SYMBOLS "symbols.init"
#define KEPT_START 0x10000

#define MODULE_INIT_SECTION ".init.text"
/* Init code is an object of its own, whose offsets count from here. */
#define MODULE_INIT_OFFSET (512 * MIB)

static inline bool module_is_init_code(const struct identity *module)
{
	return module->kind == OBJECT_MODULE && module->mapping.offset.value == MODULE_INIT_OFFSET;
}
