/* A kernel that is known only by the files that the user named, and not by a machine. */
#pragma once

#include "format/elf/elf_file.h"
#include "object/catalog.h"
#include "object/kernel/module/tree.h"

/* That of --vmlinux, or else of the modules in --module-dir. NULL if neither says. */
MUST_CHECK struct error *named_kernel_release(const struct search_options *search,
					      struct arena *arena, const char **release);

/* The release in a module's vermagic, or NULL. */
MUST_CHECK struct error *module_release(const struct elf_file *module, struct arena *arena,
					const char **release);

/* As if a kernel of this release, which decides the layout, had loaded its code at 0. */
MUST_CHECK struct error *describe_lone_module(const struct elf_file *module, const char *release,
					      struct identity *identity);

/* The modules that were asked for so far. A zeroed one has none. */
struct lone_modules {
	struct module_tree tree;
	bool has_tree;
	struct table sought; /* the first file of each name */
	VEC(struct object *) objects;
};

/* Adds the files of this name for the system's release, from --module-dir or else installed. */
MUST_CHECK struct error *lone_modules_add(struct lone_modules *modules, struct system *system,
					  const char *name);
void lone_modules_free(struct lone_modules *modules);
