#include "object/user/fit.h"

#include "base/clock.h"
#include "object/catalog.h"

#define MISFIT "its segments do not fit the recorded mapping"

/* Whether the ctime moved since recording began. chmod and link do that just as `cp -p` does. */
static bool status_changed(const struct map_fitting *fit)
{
	return !timespec_is_later(fit->object->system->recording_began, fit->elf->status.st_ctim);
}

/* perf lists the id of what is at a path when it stops, which may be a successor (replaced.h). */
static bool id_may_be_successors(const struct map_fitting *fit)
{
	const struct identity *identity = &fit->object->identity;

	return identity->build_id_is_listed && identity_has_generation(identity) &&
	       !fit->is_recorded_file;
}

static enum sample_scope scope_for_id(const struct map_fitting *fit)
{
	const struct identity *identity = &fit->object->identity;

	if (id_may_be_successors(fit))
		return SAMPLES_FIRST;
	/* A change after perf listed the id would show as another id, and needs no test. */
	if (!identity->build_id_is_listed || identity_is_injected(identity) ||
	    !fit->is_recorded_file || !status_changed(fit) ||
	    timespec_is_later(fit->elf->status.st_ctim, fit->object->system->recording_written))
		return SAMPLES_NONE;
	/* A second link explains a new ctime, since perf links each new build into its cache. */
	return fit->elf->status.st_nlink > 1 ? SAMPLES_FIRST : SAMPLES_ALL;
}

/* An equal build-id proves equal link addresses, but not equal file offsets. */
static void fit_same_build(const struct map_fitting *fit)
{
	const struct mapping *code = fit->object->code_mapping;
	struct elf_layout *layout = fit->layout;
	struct source_evidence *evidence = fit->evidence;

	evidence->scope = scope_for_id(fit);
	if (!code || elf_layout_explains(layout, code, true))
		return;
	if (elf_layout_explains_but_for_end(layout, code)) {
		evidence->scope = SAMPLES_ALL;
		return;
	}

	bool is_placed = elf_layout_follow(layout, code);

	/* A loader's map is whole. mprotect() may have split one that was read from /proc. */
	if (id_may_be_successors(fit) && !elf_layout_explains(layout, code, true)) {
		evidence->contradiction =
			MISFIT ", so perf listed the build-id of another file than "
			       "the one that ran";
		evidence->refutes_build = true;
	} else if (!is_placed && !elf_layout_allows(layout, code)) {
		evidence->contradiction = MISFIT;
	} else if (!is_placed || !layout->is_fixed) {
		evidence->scope = SAMPLES_ALL;
	}
}

/* If the very file that ran is untouched, a short test spares reading the recording twice. */
static enum sample_scope scope_without_id(const struct map_fitting *fit)
{
	const struct system *system = fit->object->system;

	if (!system->recording_is_original || !fit->is_recorded_file || status_changed(fit))
		return SAMPLES_ALL;
	/* perf lists the id of every sampled object, so an unlisted one has no samples to test. */
	return system->lists_build_ids && fit->elf->build_id.size ? SAMPLES_NONE : SAMPLES_FIRST;
}

static void fit_unknown_build(const struct map_fitting *fit)
{
	const struct identity *identity = &fit->object->identity;
	const struct mapping *code = fit->object->code_mapping, *mapping = &identity->mapping;
	struct elf_layout *layout = fit->layout;
	/* A copy must fit exactly, but the file that ran need not: mprotect() may split its map. */
	bool is_copy = identity->inode && !fit->is_recorded_file;
	bool is_code = identity->mapping_is_code;

	fit->evidence->scope = scope_without_id(fit);
	if (identity->kind != OBJECT_FILE || !mapping->size)
		return;
	/* A program that is not relocatable ran at its link addresses, whatever its offsets. */
	if (code && layout->is_fixed && !elf_layout_explains(layout, code, true) &&
	    elf_layout_follow(layout, code)) {
		mapping = code;
		is_code = true;
	}
	if (is_copy ? !elf_layout_explains(layout, mapping, is_code)
		    : !elf_layout_allows(layout, mapping))
		fit->evidence->contradiction = MISFIT;
}

/* A debug file's offsets are a guess, unless the map is of the start of the file. */
static void fit_debug_file(const struct object *object, struct elf_layout *layout)
{
	const struct mapping *code = object->code_mapping;
	const struct mapping *mapping = code ?: &object->identity.mapping;

	if (code && !elf_layout_explains(layout, code, true))
		elf_layout_follow(layout, code);
	if (mapping->offset.value && !elf_layout_explains(layout, mapping, code))
		elf_layout_free(layout);
}

void fit_to_maps(const struct map_fitting *fit)
{
	bool is_debug_only = elf_file_is_debug_only(fit->elf);

	if (fit->evidence->contradiction || fit->evidence->has_recorded_checksum)
		return;
	if (!identity_trusted_id(&fit->object->identity)->size)
		fit_unknown_build(fit);
	else if (!is_debug_only)
		fit_same_build(fit);
	if (is_debug_only)
		fit_debug_file(fit->object, fit->layout);
}
