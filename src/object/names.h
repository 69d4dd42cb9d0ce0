/* What the paths in a recording's maps mean. */
#pragma once

#include "base/macros.h"

#define HOST_KERNEL_NAME "[kernel.kallsyms]"

/* Returned by value. The kernel's own limit is 56 characters. */
struct module_name {
	char text[128];
};

/* "snd_hda" from "/lib/modules/6.1/snd-hda.ko.xz", "[snd-hda]" or "snd-hda". */
struct module_name module_name_of(const char *path);

/* The kernel's own map, the host's or a guest's, as opposed to a module's. */
bool path_is_kernel(const char *path);
/* A module's file, compressed or not, or "[name]". */
bool path_is_module(const char *path);
/* Memory with no file behind it. */
bool path_is_anonymous(const char *path);
/* A JIT runtime announces its jit-PID.dump by mapping it. */
bool path_is_jitdump(const char *path);
