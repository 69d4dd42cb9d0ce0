/* Reads the tables in which a vmlinux or a module lists the code that the kernel rewrites. */
#pragma once

#include "base/vec.h"
#include "format/elf/elf_file.h"

/* Where sites overlap, the lowest kind counts. Archives store these values, so none may change. */
enum patch_kind {
	PATCH_NONE = 0,
	PATCH_FTRACE = 1,
	PATCH_STATIC_KEY = 2,
	PATCH_STATIC_CALL = 3,
	PATCH_RETURN_THUNK = 4,
	PATCH_RETPOLINE = 5,
	PATCH_PARAVIRT = 6,
	PATCH_ALTERNATIVE = 7,
	PATCH_LOCK_PREFIX = 8,
	PATCH_ENDBR = 9,
	PATCH_RUNTIME_CONSTANT = 10,
	PATCH_RELOCATION = 11, /* of a module */
};

struct patch_site {
	uint64_t start;
	uint64_t target; /* where a static key may jump; else 0 */
	uint32_t size;
	enum patch_kind kind;
};

/* A zeroed struct is empty. */
struct patch_sites {
	VEC(struct patch_site) list; /* by address */
};

/* For a module, `section_addresses` says where each section lies. For a vmlinux it is NULL. */
MUST_CHECK struct error *patch_sites_read(const struct elf_file *file,
					  const struct link_addr *section_addresses,
					  struct patch_sites *sites);

/* Returns the site that holds a byte. Its kind is PATCH_NONE if there is none. */
struct patch_site patch_site_at(const struct patch_sites *sites, struct link_addr address);

/* Returns a few words such as "static key", or NULL for PATCH_NONE. */
const char *patch_kind_name(enum patch_kind kind);
