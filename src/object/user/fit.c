#include "object/user/fit.h"

#include "base/clock.h"
#include "object/catalog.h"

#define MISFIT "its segments do not fit the recorded mapping"

static bool is_recorded_inode(const struct identity *identity, const struct elf_file *elf)
{
	return identity->inode && identity_has_inode(identity, elf->status.st_ino);
}

/* A chmod or a new link changes the status just as `cp -p` does, so only the samples can tell. */
static bool status_changed(const struct object *object, const struct elf_file *elf)
{
	return !timespec_is_later(object->system->recording_began, elf->status.st_ctim);
}

/* perf lists the id of what is at a path when it stops, which may be a successor (replaced.h). */
static bool id_may_be_successors(const struct object *object, const struct elf_file *elf)
{
	const struct identity *identity = &object->identity;

	return identity->build_id_is_listed && identity_has_generation(identity) &&
	       !is_recorded_inode(identity, elf);
}

static enum sample_scope scope_for_id(const struct object *object, const struct elf_file *elf)
{
	const struct identity *identity = &object->identity;

	if (id_may_be_successors(object, elf))
		return SAMPLES_FIRST;
	if (!identity->build_id_is_listed || identity_is_injected(identity) ||
	    !is_recorded_inode(identity, elf) || !status_changed(object, elf))
		return SAMPLES_NONE;
	/* perf itself links each new build into its cache. */
	return elf->status.st_nlink > 1 ? SAMPLES_FIRST : SAMPLES_ALL;
}

/* An equal build-id proves equal link addresses, but not equal file offsets. */
static void fit_same_build(const struct object *object, const struct elf_file *elf,
			   struct elf_layout *layout, struct evidence *evidence)
{
	const struct mapping *code = object->code_mapping;

	evidence->scope = scope_for_id(object, elf);
	if (!code || elf_layout_explains(layout, code, true))
		return;

	bool is_placed = elf_layout_follow(layout, code);

	/* A loader's map is whole. mprotect() may have split one that was read from /proc. */
	if (id_may_be_successors(object, elf) && !elf_layout_explains(layout, code, true)) {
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

/*
 * Of the objects that have an id, perf leaves out only those that no sample is in. The file that
 * ran, untouched since, then needs no test, and the recording is spared a second reading.
 */
static bool is_unlisted_caller(const struct object *object, const struct elf_file *elf)
{
	const struct system *system = object->system;

	return system->lists_build_ids && system->recording_is_original && elf->build_id.size &&
	       identity_has_generation(&object->identity) &&
	       is_recorded_inode(&object->identity, elf) && !status_changed(object, elf);
}

static void fit_unknown_build(const struct object *object, const struct elf_file *elf,
			      const struct elf_layout *layout, struct evidence *evidence)
{
	const struct identity *identity = &object->identity;
	/* The very file that ran gets more credit: mprotect() may have split its mapping. */
	bool is_copy = identity->inode && !is_recorded_inode(identity, elf);

	evidence->scope = is_unlisted_caller(object, elf) ? SAMPLES_NONE : SAMPLES_ALL;
	if (identity->kind != OBJECT_FILE || !identity->mapping.size)
		return;
	if (is_copy ? !elf_layout_explains(layout, &identity->mapping, identity->mapping_is_code)
		    : !elf_layout_allows(layout, &identity->mapping))
		evidence->contradiction = MISFIT;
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

void fit_to_maps(const struct object *object, const struct elf_file *elf, struct elf_layout *layout,
		 struct evidence *evidence)
{
	bool is_debug_only = elf_file_is_debug_only(elf);

	if (evidence->contradiction || evidence->has_recorded_checksum)
		return;
	if (!identity_trusted_id(&object->identity)->size)
		fit_unknown_build(object, elf, layout, evidence);
	else if (!is_debug_only)
		fit_same_build(object, elf, layout, evidence);
	if (is_debug_only)
		fit_debug_file(object, layout);
}
