#include "object/kernel/module_name.h"

#include "base/file.h"

struct module_name module_name_of(struct slice spelling)
{
	struct module_name name = { 0 };

	for (size_t i = 0; i < MIN(spelling.size, sizeof(name.text) - 1); i++)
		name.text[i] = (char)(spelling.data[i] == '-' ? '_' : spelling.data[i]);
	return name;
}

size_t module_path_stem(const char *path)
{
	static const char *const endings[] = { ".ko", ".ko.xz", ".ko.zst", ".ko.gz", ".ko.debug" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (ends_with(path, endings[i]))
			return strlen(path) - strlen(endings[i]) + strlen(".ko");
	return 0;
}

struct module_name module_name_of_path(const char *path)
{
	struct slice name = slice_of(path_base_name(path));
	size_t stem = module_path_stem(name.data);

	if (stem)
		name.size = stem - strlen(".ko");
	else if (name.data[0] == '[' && name.data[name.size - 1] == ']')
		name = (struct slice){ name.data + 1, name.size - 2 };
	return module_name_of(name);
}
