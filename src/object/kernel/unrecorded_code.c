#include "object/kernel/unrecorded_code.h"

#include "object/kernel/listing.h"

static bool has_kallsyms_to_ask(const struct object *object)
{
	return object->system->kcore_directory || object->system->named.kallsyms;
}

static struct error *list_code(void *context)
{
	struct kernel_sources *sources = context;
	struct kernel_listing_search search = { 0 };
	const struct kernel_listing *listing = NULL;
	const struct kcore *kcore;

	if (sources->kernel)
		TRY(kernel_listing_find(sources->kernel, &search, EFFORT_USUAL, &listing));
	if (!listing || !listing->is_in_place || !listing->snapshot->is_vouched_for)
		return NULL;
	TRY(snapshot_kcore(listing->snapshot, &kcore));
	return generated_code_list(&listing->snapshot->kallsyms->parsed, kcore,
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
