#include "record/cache/kernel_lists.h"

#include <unistd.h>

#include "base/limits.h"
#include "capture/number_set.h"
#include "capture/settings.h"
#include "object/kernel/module/kept.h"

static struct bytes bytes_of(const struct contents *contents)
{
	return (struct bytes){ contents->data, contents->size };
}

struct error *kernel_lists_read(const char *root, struct kernel_lists *lists)
{
	struct kernel_setting modules;
	bool has_modules = kernel_setting_read(&modules, root, "/proc/modules");

	lists->root = root;
	if (has_modules)
		TRY(module_ids_begin(root, &lists->ids));
	TRY(path_read_all(root, "/proc/kallsyms", LIMIT_TEXT_FILE, &lists->kallsyms_text));
	if (has_modules) {
		TRY(path_read_all(root, "/proc/modules", LIMIT_TEXT_FILE, &lists->modules_text));
		TRY(module_ids_end(root, &lists->ids));
	}
	TRY(module_list_parse(bytes_of(&lists->modules_text), "/proc/modules", &lists->modules));
	return kallsyms_parse(bytes_of(&lists->kallsyms_text), "/proc/kallsyms", &lists->kallsyms);
}

void kernel_lists_free(struct kernel_lists *lists)
{
	contents_free(&lists->kallsyms_text);
	contents_free(&lists->modules_text);
	kallsyms_free(&lists->kallsyms);
	module_list_free(&lists->modules);
	module_ids_free(&lists->ids);
	*lists = (struct kernel_lists){ 0 };
}

/*
 * Lists the functions in `size` bytes from `start`. A module's core and init code lie apart, and
 * the list stops at `other`, the start of the other part.
 */
static void list_functions(struct text *text, const struct kallsyms_group *group, uint64_t start,
			   uint64_t other, uint64_t size)
{
	if (other > start)
		size = MIN(size, other - start);
	vec_for_each(entry, &group->entries) {
		uint64_t offset = entry->address - start;

		if (!kallsyms_is_code(entry) || offset >= size)
			continue;
		/* The code begins with a function, unless the module has moved meanwhile. */
		if (!text->size && offset >= KERNEL_PAGE_SIZE)
			return;
		text_put_hex_digits(text, KEPT_START + offset, 16);
		text_printf(text, " %c %s\t[%s]\n", kallsyms_type(entry), entry->name, group->name);
	}
}

static struct error *visit_list(struct kept_member member, struct text *list,
				kept_member_visitor *visit, void *context)
{
	TRY(text_error(list));
	member.contents = (struct bytes){ (const uint8_t *)list->data, list->size };
	return list->size ? visit(context, &member) : NULL;
}

static struct error *visit_module(const struct kernel_lists *lists, const struct module_id *module,
				  kept_member_visitor *visit, void *context)
{
	const struct listed_module *listed = module_list_find(&lists->modules, module->name);
	const struct kallsyms_group *group = kallsyms_module(&lists->kallsyms, module->name);
	struct kept_member member = { module->name, module->build_id, KEPT_SYMBOLS };
	AUTO(text_free) struct text lasting = { 0 };
	AUTO(text_free) struct text initial = { 0 };
	struct kernel_setting section;
	uint64_t init = 0;

	if (!module->build_id.size || !listed || !listed->start.value || !group)
		return NULL;
	if (kernel_setting_read(&section, lists->root,
				"/sys/module/%s/sections/" MODULE_INIT_SECTION, module->name))
		slice_to_number(slice_of(section.text), &init);
	/* Only root can locate init code, whose functions would be taken for core ones. */
	if (!init && listed->state == MODULE_STARTING && geteuid() != 0)
		return NULL;

	list_functions(&lasting, group, listed->start.value, init, listed->size);
	TRY(visit_list(member, &lasting, visit, context));
	if (init)
		list_functions(&initial, group, init, listed->start.value, MODULE_INIT_OFFSET);
	member.name = KEPT_INIT_SYMBOLS;
	return visit_list(member, &initial, visit, context);
}

struct error *kernel_lists_each_member(const struct kernel_lists *lists, kept_member_visitor *visit,
				       void *context)
{
	vec_for_each(module, &lists->ids.list)
		TRY(visit_module(lists, module, visit, context));
	return NULL;
}
