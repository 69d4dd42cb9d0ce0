/* A kernel that is known only by the files that the user named, and not by a machine. */
#pragma once

#include "base/scan.h"
#include "format/elf/elf_file.h"
#include "object/catalog.h"
#include "object/kernel/module/tree.h"
#include "object/names.h"

/* Yields the release of --vmlinux, or else of the modules in --module-dir, or else NULL. */
MUST_CHECK struct error *named_kernel_release(const struct search_options *search,
					      struct arena *arena, const char **release);

/* Yields the release in a module's vermagic, or NULL. */
MUST_CHECK struct error *module_release(const struct elf_file *module, struct arena *arena,
					const char **release);

/*
 * Sets the kind and size that the module would have if a kernel of `release`, which decides the
 * layout, had loaded its code at address 0.
 */
MUST_CHECK struct error *describe_lone_module(const struct elf_file *module, const char *release,
					      struct identity *identity);

/* One build of a module that no kernel has loaded. */
struct lone_module {
	struct object *code, *init_code;
	bool is_in_tree;
};

/* The builds of one module. */
struct module_builds {
	struct module_name name;
	VEC(struct lone_module) list;
	const char *rejection; /* of the last file that was for another release, or NULL */
};

/* The modules that have been sought so far. It starts zeroed. */
struct lone_modules {
	struct table by_name;
	struct module_tree packaged; /* the debug package's */
	bool has_packaged;
	struct arena arena;
};

/*
 * Finds the files of module `name` that were built for the system's release. They come from
 * --module-dir, or else from the installed modules or their debug package.
 */
MUST_CHECK struct error *lone_modules_find(struct lone_modules *modules, struct system *system,
					   struct slice name, const struct module_builds **builds);
/* Makes the objects of a build from its identity, which may have no more than an id and a name. */
MUST_CHECK struct error *lone_module_create(struct system *system, struct identity identity,
					    struct lone_module *module);
void lone_modules_free(struct lone_modules *modules);
