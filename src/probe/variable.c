/* Finds the variable or function that a breakpoint names, in a process or in the kernel. */
#include <inttypes.h>

#include "lookup/target.h"
#include "probe/finder.h"
#include "probe/location.h"

struct variable_search {
	const struct name_pattern *name;
	struct symbol found;
};

static struct error *see_variable(void *context, const struct symbol *symbol)
{
	struct variable_search *search = context;
	enum name_fit fit;

	TRY(name_pattern_fit(search->name, symbol->name, &fit));
	if (fit != NAME_IS_WHOLE || symbol->is_plt)
		return NULL;
	if (search->found.name && search->found.offset.value != symbol->offset.value)
		return error_new(ERROR_USAGE,
				 "several symbols have the name %s; give the address of one",
				 search->name->typed);
	search->found = *symbol;
	return NULL;
}

static struct error *describe(const struct lookup_scope *scope, const struct loaded_object *loaded,
			      const struct symbol *symbol, uint64_t offset,
			      struct watched_variable *variable)
{
	bool is_in_process = !object_is_in_kernel(loaded->object);
	struct found_place found;

	if (offset && offset >= symbol->size)
		return error_new(ERROR_USAGE, "%s has only %" PRIu64 " bytes", symbol->name,
				 symbol->size);
	TRY(lookup_in_symbol(scope, loaded, symbol, offset, &found));
	if (!found.has_runtime)
		return error_new(ERROR_NOT_FOUND, "it is not known where %s was loaded",
				 loaded->object->short_name);
	/* In kallsyms, a size is only the distance to the next symbol. */
	*variable = (struct watched_variable){
		.address = found.runtime.value,
		.size = offset					      ? 0
			: is_in_process || symbol->size < sizeof(int) ? symbol->size
								      : 0,
		.is_in_process = is_in_process,
	};
	return NULL;
}

static struct error *explain_none(const struct probe_lookup *lookup,
				  const struct loaded_objects *objects,
				  const struct name_pattern *name)
{
	AUTO(text_free) struct text hint = { 0 };

	TRY(put_nearest_symbol(&hint, objects, name));
	if (!hint.size)
		text_puts(
			&hint,
			lookup->pid
				? "; a library's is found once it is loaded, with -p, and "
				  "a thread-local one has no single address"
				: "; kallsyms lists them only with CONFIG_KALLSYMS_ALL, and a program's takes a command, or one -p or -t");
	TRY(text_error(&hint));
	return error_new(ERROR_NOT_FOUND, "%s has no variable %s%s",
			 lookup->pid ? "the process" : "the kernel", name->typed,
			 text_string(&hint));
}

struct error *find_watched_variable(const struct probe_lookup *lookup, struct slice text,
				    struct watched_variable *variable)
{
	AUTO(target_closep) struct lookup_target *target = NULL;
	AUTO(vec_free) struct loaded_objects objects = { 0 };
	AUTO(arena_free) struct arena arena = { 0 };
	struct probe_location location;

	TRY(probe_location_parse(text, &arena, &location));
	if (!location.name.typed)
		return error_new(ERROR_USAGE, "it takes an ADDRESS or a VARIABLE");
	TRY(lookup->pid ? target_open_process(lookup->pid, &lookup->session, &target)
			: target_open_kernel(&lookup->session, &target));
	/* The program comes first, and it has the live copy of a library's variable that it uses.
	 */
	TRY(lookup_objects(target_scope(target), MODE_USER, &objects));
	TRY(lookup_objects(target_scope(target), MODE_KERNEL, &objects));
	vec_for_each(loaded, &objects.list) {
		struct variable_search search = { &location.name };

		TRY(object_each_symbol(loaded->object, see_variable, &search));
		if (!search.found.name)
			continue;
		TRY(describe(target_scope(target), loaded, &search.found, location.offset,
			     variable));
		notify(lookup->session.notifier, NOTICE_NOTE, "%.*s is at 0x%" PRIx64 " in %s",
		       SLICE_ARGS(text), variable->address, loaded->object->short_name);
		return NULL;
	}
	return explain_none(lookup, &objects, &location.name);
}
