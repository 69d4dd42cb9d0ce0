#include "format/kernel/module_ids.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"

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

struct error *module_ids_add(struct module_ids *ids, struct slice name, struct module_id module)
{
	module.name = TRY_ALLOC(arena_string(&ids->arena, name.data, name.size));
	return vec_push(&ids->list, module);
}

void module_ids_sort(struct module_ids *ids)
{
	vec_sort(&ids->list, compare_names);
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
		TRY(module_ids_add(ids, name, module));
	}
	module_ids_sort(ids);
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
