/* Classifies the paths in a recording's maps: kernel, module, anonymous memory or jitdump. */
#pragma once

#include "base/macros.h"

#define HOST_KERNEL_NAME "[kernel.kallsyms]"

/* A module's name, to be returned by value. The kernel's own limit is 56 characters. */
struct module_name {
	char text[128];
};

/* Makes "snd_hda" of "/lib/modules/6.1/snd-hda.ko.xz", "[snd-hda]" or "snd-hda". */
struct module_name module_name_of(const char *path);

/* Whether the map is of a host's or guest's core kernel, and not of a module. */
bool path_is_kernel(const char *path);
/* Whether a kernel map's path is a module's file, compressed or not, or "[name]". */
bool path_is_module(const char *path);
/* Whether the map is of memory with no file behind it. */
bool path_is_anonymous(const char *path);
/* Whether a file exists only in memory, as a memfd does. */
bool path_is_in_memory(const char *path);
/* Whether a file exists only in memory, or has been deleted. */
bool path_is_transient(const char *path);
/* Returns a file's base name, or for an entry of a zip "base.apk!/lib/x86_64/l.so". */
const char *path_short_name(const char *path);
/* Whether the path is a jit-PID.dump, which a JIT runtime announces by mapping it. */
bool path_is_jitdump(const char *path);
