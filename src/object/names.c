#include "object/names.h"

#include "base/file.h"
#include "base/proc_maps.h"
#include "format/zip.h"

/* Returns where ".ko" begins in a file's name, or NULL. */
static const char *module_suffix(const char *name)
{
	static const char *const suffixes[] = { ".ko", ".ko.xz", ".ko.zst", ".ko.gz", ".ko.debug" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (ends_with(name, suffixes[i]))
			return name + strlen(name) - strlen(suffixes[i]);
	return NULL;
}

struct module_name module_name_of(const char *path)
{
	struct module_name result = { "" };
	const char *name = path[0] == '[' ? path + 1 : path_base_name(path);
	const char *end = path[0] == '[' ? strchr(name, ']') : module_suffix(name);
	size_t length = end ? (size_t)(end - name) : strlen(name);

	for (size_t i = 0; i < length && i < sizeof(result.text) - 1; i++)
		result.text[i] = (char)(name[i] == '-' ? '_' : name[i]);
	return result;
}

bool path_is_kernel(const char *path)
{
	/* The reference symbol follows the bracket, or in the oldest recordings precedes it. */
	return starts_with(path, "[kernel.kallsyms") || starts_with(path, "[guest.kernel");
}

bool path_is_module(const char *path)
{
	return path[0] == '[' ? !path_is_kernel(path) && !starts_with(path, "[vdso")
			      : module_suffix(path) != NULL;
}

bool path_is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[heap]", "[stack", "[anon",
	};

	/* Every map record comes here, and the second letter rules out most. */
	for (size_t i = 0; path[0] && i < ARRAY_SIZE(prefixes); i++)
		if (path[1] == prefixes[i][1] && starts_with(path, prefixes[i]))
			return true;
	return !path[0];
}

bool path_is_in_memory(const char *path)
{
	return starts_with(path, "/memfd:") || starts_with(path, "/dev/shm/") ||
	       starts_with(path, "/run/shm/") || starts_with(path, "/dev/ashmem");
}

bool path_is_transient(const char *path)
{
	return path_is_in_memory(path) || length_unmarked(slice_of(path)) < strlen(path);
}

const char *path_short_name(const char *path)
{
	const char *suffix = zip_entry_suffix(path);
	const char *slash = *suffix ? memrchr(path, '/', (size_t)(suffix - path)) : NULL;

	/* Without an extension, what ends in the separator may as well be a directory. */
	return slash && memchr(slash, '.', (size_t)(suffix - slash)) ? slash + 1
								     : path_base_name(path);
}

bool path_is_jitdump(const char *path)
{
	return ends_with(path, ".dump") && starts_with(path_base_name(path), "jit-");
}
