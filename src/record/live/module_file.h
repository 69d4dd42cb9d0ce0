/*
 * Finds the file that a module was loaded from. The kernel does not know it, so the search uses the
 * open descriptors and the arguments of the loading process, such as insmod.
 */
#pragma once

#include "base/build_id.h"
#include "base/file.h"

struct module_loader {
	int32_t pid;
	/*
	 * The stack at the moment of the load, which has the arguments even if the loader has
	 * exited.
	 */
	struct bytes stack;
};

/*
 * Opens the file under its absolute path, or leaves `file` closed if none is found. A compressed
 * file is matched by its name, since its build-id is slow to read.
 */
MUST_CHECK struct error *module_file_find(const struct module_loader *loader, const char *name,
					  const struct build_id *id, struct file *file);
