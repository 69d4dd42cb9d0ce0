/* A kernel that is known only by the files that the user named, and not by a machine. */
#pragma once

#include "format/elf/elf_file.h"
#include "object/catalog.h"
#include "object/kernel/module/tree.h"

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

/* The modules that queries have named so far, which no kernel has loaded. It starts zeroed. */
struct lone_modules {
	struct module_tree tree;
	bool has_tree;
	struct table sought; /* the first file of each name */
	VEC(struct object *) objects;
};

/*
 * Adds the files of module `name` that were built for the system's release. They come from
 * --module-dir, or else from the installed modules.
 */
MUST_CHECK struct error *lone_modules_add(struct lone_modules *modules, struct system *system,
					  const char *name);
void lone_modules_free(struct lone_modules *modules);
