/* Reads /proc/modules: lines of `NAME SIZE USES USERS STATE ADDRESS [TAINTS]`. */
#pragma once

#include "base/address.h"
#include "base/arena.h"
#include "base/vec.h"

enum module_state {
	MODULE_LIVE,
	MODULE_STARTING,
	MODULE_LEAVING,
};

struct listed_module {
	struct runtime_addr start; /* of its code; 0 if kptr_restrict hides it */
	uint64_t size; /* of all its memory, which since Linux 6.4 is not in one piece */
	const char *name;
	enum module_state state;
};

/* A zeroed list is empty. */
struct module_list {
	VEC(struct listed_module) modules; /* by name */
	struct arena arena;
};

/* `root` confines `path`; see file_open(). Free `list` even on failure. */
MUST_CHECK struct error *module_list_read(const char *root, const char *path,
					  struct module_list *list);
MUST_CHECK struct error *module_list_parse(struct bytes text, const char *name,
					   struct module_list *list);
void module_list_free(struct module_list *list);

const struct listed_module *module_list_find(const struct module_list *list, const char *name);
