#include "object/kernel/unrecorded_code.h"

#include "object/kernel/kallsyms_source.h"

static bool has_kallsyms_to_ask(const struct object *object)
{
	return object->system->kcore_directory || object->system->named.kallsyms;
}

static struct error *list_code(void *context)
{
	struct kernel_sources *sources = context;
	struct kallsyms_source_search search = { 0 };
	const struct kallsyms_source *source = NULL;
	const struct kcore *kcore;

	if (sources->kernel)
		TRY(kallsyms_source_find(sources->kernel, &search, EFFORT_USUAL, &source));
	if (!source || !source->is_in_place || !source->snapshot->is_vouched_for)
		return NULL;
	TRY(snapshot_kcore(source->snapshot, &kcore));
	return generated_code_list(&source->snapshot->kallsyms->parsed, kcore,
				   &sources->unrecorded.listed);
}

struct error *unrecorded_code_at(struct object *object, struct file_offset offset,
				 struct symbol *symbol)
{
	const struct mapping *mapping = &object->identity.mapping;
	struct kernel_sources *sources;
	bool has_change;

	if (!has_kallsyms_to_ask(object))
		return NULL;
	TRY(kernel_sources_of(object->system, &sources));
	TRY(once_run(&sources->unrecorded.once, list_code, sources));

	const struct generated_function *function = generated_code_find(
		&sources->unrecorded.listed, offset_to_runtime(mapping, offset));

	if (!function)
		return NULL;
	/* If the range changed while recording, the kallsyms may show a successor of what ran. */
	TRY(history_has_change_in(
		object->system,
		(struct mapping){ .start = function->start, .size = function->size }, &has_change));
	if (!has_change)
		*symbol = (struct symbol){ function->name,
					   runtime_to_offset(mapping, function->start),
					   function->size };
	return NULL;
}
