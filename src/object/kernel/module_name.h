/* A module's name as the kernel spells it, with underscores. */
#pragma once

#include "base/scan.h"

/* Returned by value. The kernel allows 55 characters; a longer name is cut. */
struct module_name {
	char text[128];
};

struct module_name module_name_of(struct slice spelling);
/* From a file's path, or from the "[name]" that a recording has for a module without a file. */
struct module_name module_name_of_path(const char *path);

/* The length of the path up to and including ".ko", or 0 if it is no module's file. */
size_t module_path_stem(const char *path);
