#include "object/kernel/layout.h"

#include "format/kernel/module_list.h"
#include "object/kernel/generated_code.h"
#include "object/kernel/module/tree.h"
#include "object/kernel/root.h"

static struct error *read_kallsyms(const struct kernel_layout_options *options,
				   struct kallsyms *kallsyms)
{
	if (options->kallsyms)
		return kallsyms_read(NULL, options->kallsyms, kallsyms);
	if (options->has_no_root)
		return NULL;

	struct error *error = kallsyms_read(options->root, "/proc/kallsyms", kallsyms);

	if (error)
		kallsyms_free(kallsyms);
	return error_tolerate(error);
}

static void place_kernel(const struct kallsyms *kallsyms, struct kernel_layout *layout)
{
	const struct kernel_landmarks *marks = &kallsyms->landmarks;
	uint64_t start = landmarks_start(marks);
	uint64_t end = marks->etext ?: kallsyms->core.last_code + KERNEL_PAGE_SIZE;

	layout->is_restricted = kallsyms->is_restricted;
	if (!start || end <= start)
		return;
	layout->reference_symbol = marks->text ? "_text" : "_stext";
	layout->start = RUNTIME_ADDR(start);
	layout->size = end - start;
}

static struct error *add_module(struct kernel_layout *layout, const struct listed_module *listed)
{
	struct loaded_module module = { .start = listed->start, .size = listed->size };

	module.name = TRY_ALLOC(arena_strdup(&layout->arena, listed->name));
	module.path = TRY_ALLOC(arena_printf(&layout->arena, "[%s]", listed->name));
	return vec_push(&layout->modules, module);
}

static struct error *add_listed_modules(const struct kernel_layout_options *options,
					struct kernel_layout *layout)
{
	AUTO(module_list_free) struct module_list list = { 0 };

	if (options->modules)
		TRY(module_list_read(NULL, options->modules, &list));
	else
		TRY(error_tolerate(module_list_read(options->root, "/proc/modules", &list)));
	vec_for_each(module, &list.modules) {
		if (module->start.value)
			TRY(add_module(layout, module));
		else
			layout->is_restricted = true;
	}
	return NULL;
}

/* A kallsyms without its /proc/modules still tells where each module's code is. */
static struct error *add_modules_of_kallsyms(const struct kallsyms *kallsyms,
					     struct kernel_layout *layout)
{
	vec_for_each(each, &kallsyms->modules) {
		const struct kallsyms_group *group = *each;
		uint64_t base = kallsyms_group_base(group);
		struct listed_module module = { RUNTIME_ADDR(base),
						group->last_code + KERNEL_PAGE_SIZE - base,
						group->name };

		if (base && !kallsyms_group_is_generated(group))
			TRY(add_module(layout, &module));
	}
	return NULL;
}

static struct error *identify_modules(const char *root, struct kernel_layout *layout)
{
	AUTO(module_tree_free) struct module_tree installed = { 0 };

	if (layout->release && layout->modules.count)
		TRY(module_tree_add_installed(&installed, root, layout->release));
	vec_for_each(module, &layout->modules) {
		const struct module_path *file = module_tree_find(&installed, module->name);

		if (file)
			module->path = TRY_ALLOC(arena_strdup(&layout->arena, file->path));
		TRY(root_module_build_id(root, module->name, &module->build_id));
	}
	return NULL;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct loaded_module *)a)->start.value,
		       ((const struct loaded_module *)b)->start.value);
}

struct error *kernel_layout_read(const struct kernel_layout_options *options,
				 struct kernel_layout *layout)
{
	AUTO(kallsyms_free) struct kallsyms kallsyms = { 0 };

	*layout = (struct kernel_layout){ 0 };
	if (!options->skip_kernel && !options->parsed)
		TRY(read_kallsyms(options, &kallsyms));
	place_kernel(options->parsed ?: &kallsyms, layout);
	if (!options->modules && (options->kallsyms || options->has_no_root))
		TRY(add_modules_of_kallsyms(&kallsyms, layout));
	else if (!options->skip_modules)
		TRY(add_listed_modules(options, layout));
	vec_sort(&layout->modules, compare_starts);
	if (options->has_no_root)
		return NULL;
	TRY(root_kernel_build_id(options->root, &layout->build_id));
	TRY(root_release(options->root, &layout->arena, &layout->release));
	return identify_modules(options->root, layout);
}

void kernel_layout_free(struct kernel_layout *layout)
{
	vec_free(&layout->modules);
	arena_free(&layout->arena);
}
