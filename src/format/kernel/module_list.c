#include "format/kernel/module_list.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/scan.h"

static bool parse_line(struct slice line, struct slice *name, struct listed_module *module)
{
	struct slice uses, users, state, taints;

	if (!scan_word(&line, name) || !scan_decimal(&line, &module->size) ||
	    !scan_word(&line, &uses) || !scan_word(&line, &users) || !scan_word(&line, &state))
		return false;
	module->state = slice_is(state, "Loading")     ? MODULE_STARTING
			: slice_is(state, "Unloading") ? MODULE_LEAVING
						       : MODULE_LIVE;
	return scan_hex(&line, &module->start.value) &&
	       (!line.size || (scan_word(&line, &taints) && !line.size));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct listed_module *)a)->name,
		      ((const struct listed_module *)b)->name);
}

static struct error *check_each_has_one_place(const struct module_list *list, const char *name)
{
	const struct listed_module *modules = list->modules.items;

	for (size_t i = 1; i < list->modules.count; i++)
		if (streq(modules[i].name, modules[i - 1].name) &&
		    modules[i].start.value != modules[i - 1].start.value)
			return error_new(ERROR_BAD_INPUT,
					 "%s: %s has a second address; were two lists joined?",
					 name, modules[i].name);
	return NULL;
}

struct error *module_list_parse(struct bytes text, const char *name, struct module_list *list)
{
	struct line_scanner scanner = line_scanner_over(text.data, text.size);

	*list = (struct module_list){ 0 };
	for (struct slice line, word; scan_line(&scanner, &line);) {
		struct listed_module module;

		if (!parse_line(line, &word, &module))
			return error_new(
				ERROR_BAD_INPUT,
				"%s: line %zu: expected NAME SIZE USES USERS STATE ADDRESS", name,
				scanner.number);
		module.name = TRY_ALLOC(arena_string(&list->arena, word.data, word.size));
		TRY(vec_push(&list->modules, module));
	}
	vec_sort(&list->modules, compare_names);
	return check_each_has_one_place(list, name);
}

struct error *module_list_read(const char *root, const char *path, struct module_list *list)
{
	AUTO(file_close) struct file file = { 0 };
	AUTO(contents_free) struct contents text = { 0 };

	*list = (struct module_list){ 0 };
	TRY(file_open(root, path, &file));
	TRY(fd_read_all(file.fd, file.path, LIMIT_TEXT_FILE, &text));
	return module_list_parse((struct bytes){ text.data, text.size }, file.path, list);
}

void module_list_free(struct module_list *list)
{
	vec_free(&list->modules);
	arena_free(&list->arena);
}

const struct listed_module *module_list_find(const struct module_list *list, const char *name)
{
	struct listed_module wanted = { .name = name };

	if (!list->modules.count)
		return NULL;
	return bsearch(&wanted, list->modules.items, list->modules.count, sizeof(wanted),
		       compare_names);
}
