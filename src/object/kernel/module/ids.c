#include "object/kernel/module/ids.h"

#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "object/kernel/root.h"

static struct stat status_in_sysfs(const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	return stat(path, &status) == 0 ? status : (struct stat){ 0 };
}

void module_id_date_load(const char *name, struct module_id *module)
{
	struct stat status = status_in_sysfs(name);

	module->inode = status.st_ino;
	module->loaded_by = status.st_ctim;
}

bool module_id_is_outdated(const struct module_id *module)
{
	return module->inode && status_in_sysfs(module->name).st_ino != module->inode;
}

struct error *module_ids_begin(const char *root, struct module_ids *ids)
{
	AUTO(directory_free) struct directory directory = { 0 };

	TRY(error_tolerate(directory_list(root, "/sys/module", &directory)));
	vec_for_each(entry, &directory.entries) {
		struct module_id module = { 0 };

		TRY(root_module_build_id(root, entry->name, &module.build_id));
		if (!module.build_id.size)
			continue;
		/* Files under a root are copies, with dates of their own. */
		if (!root)
			module_id_date_load(entry->name, &module);
		TRY(module_ids_add(ids, slice_of(entry->name), module));
	}
	module_ids_sort(ids);
	return NULL;
}

struct error *module_ids_end(const char *root, struct module_ids *ids)
{
	AUTO(module_ids_free) struct module_ids before = *ids;

	*ids = (struct module_ids){ 0 };
	TRY(module_ids_begin(root, ids));

	size_t remaining = ids->list.count;

	for (size_t i = 0; i < remaining; i++) {
		struct module_id *now = &ids->list.items[i];
		const struct module_id *then = module_ids_find(&before, now->name);

		if (!then || then->inode != now->inode ||
		    !build_id_matches(&then->build_id, &now->build_id))
			*now = (struct module_id){ now->name };
	}
	vec_for_each(then, &before.list) {
		/* Only the first `remaining` entries are sorted, so search just those. */
		struct module_ids after = { { ids->list.items, remaining } };

		if (!module_ids_find(&after, then->name))
			TRY(module_ids_add(ids, slice_of(then->name), (struct module_id){ 0 }));
	}
	module_ids_sort(ids);
	return NULL;
}
