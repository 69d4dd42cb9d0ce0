#include "object/kernel/module/ids.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/scan.h"
#include "object/kernel/root.h"

#define NO_ID "-"

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct module_id *)a)->name, ((const struct module_id *)b)->name);
}

const struct module_id *module_ids_find(const struct module_ids *ids, const char *name)
{
	struct module_id wanted = { name };

	if (!ids->list.count)
		return NULL;
	return bsearch(&wanted, ids->list.items, ids->list.count, sizeof(wanted), compare_names);
}

static struct error *add(struct module_ids *ids, struct slice name, struct module_id module)
{
	module.name = TRY_ALLOC(arena_string(&ids->arena, name.data, name.size));
	return vec_push(&ids->list, module);
}

static struct stat status_in_sysfs(const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	return stat(path, &status) == 0 ? status : (struct stat){ 0 };
}

/*
 * sysfs dates an entry from when it was first looked at, or looked at again after it left the
 * cache. So an early date proves an early load, and a late one proves nothing.
 */
static void date_load(const char *name, struct module_id *module)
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
			date_load(entry->name, &module);
		TRY(add(ids, slice_of(entry->name), module));
	}
	vec_sort(&ids->list, compare_names);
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
	vec_for_each(then, &before.list)
		if (!remaining ||
		    !bsearch(then, ids->list.items, remaining, sizeof(*then), compare_names))
			TRY(add(ids, slice_of(then->name), (struct module_id){ 0 }));
	vec_sort(&ids->list, compare_names);
	return NULL;
}

static bool parse_line(struct slice line, struct slice *name, struct module_id *module)
{
	struct build_id_hex hex = { "" };
	struct slice id;
	uint64_t nanoseconds;

	if (!scan_word(&line, name) || !scan_word(&line, &id) || id.size >= sizeof(hex.text) ||
	    !scan_decimal(&line, &nanoseconds) || line.size)
		return false;
	memcpy(hex.text, id.data, id.size);
	module->loaded_by = timespec_from_ns(nanoseconds);
	return streq(hex.text, NO_ID) || build_id_from_hex(hex.text, &module->build_id);
}

struct error *module_ids_read(const char *root, const char *path, struct module_ids *ids)
{
	AUTO(file_close) struct file file = { 0 };
	AUTO(contents_free) struct contents text = { 0 };

	TRY(file_open(root, path, &file));
	TRY(fd_read_all(file.fd, file.path, LIMIT_TEXT_FILE, &text));

	struct line_scanner scanner = line_scanner_over(text.data, text.size);

	for (struct slice line, name; scan_line(&scanner, &line);) {
		struct module_id module = { 0 };

		if (!parse_line(line, &name, &module))
			return error_new(ERROR_BAD_INPUT,
					 "%s: line %zu: expected NAME BUILD-ID LOADED-BY",
					 file.path, scanner.number);
		TRY(add(ids, name, module));
	}
	vec_sort(&ids->list, compare_names);
	return NULL;
}

void module_ids_print(struct text *text, const struct module_ids *ids)
{
	vec_for_each(module, &ids->list)
		text_printf(text, "%s %s %" PRIu64 "\n", module->name,
			    module->build_id.size ? build_id_hex(&module->build_id).text : NO_ID,
			    timespec_to_ns(module->loaded_by));
}

void module_ids_free(struct module_ids *ids)
{
	vec_free(&ids->list);
	arena_free(&ids->arena);
}
