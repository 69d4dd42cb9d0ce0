/* The file that a module was loaded from. Only its loader knows, and the kernel does not. */
#pragma once

#include "base/build_id.h"
#include "base/file.h"

struct module_loader {
	int32_t pid;
	/* A copy from the moment of the load. It holds the arguments of a loader that has ended. */
	struct bytes stack;
};

/*
 * Opens the file, under its absolute path, or leaves `file` closed. A compressed one is taken by
 * its name, since its build-id is slow to read.
 */
MUST_CHECK struct error *module_file_find(const struct module_loader *loader, const char *name,
					  const struct build_id *id, struct file *file);
