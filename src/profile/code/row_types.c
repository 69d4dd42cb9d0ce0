#include "profile/code/row_types.h"

#include "disasm/effect.h"
#include "profile/code/function_code.h"

struct type_marker {
	const struct calling_convention *convention;
	struct function_accesses accesses;
	struct function_code file; /* empty unless the listing shows other code than the file's */
	struct text text;
};

static void marker_free(struct type_marker *marker)
{
	function_code_free(&marker->file);
	text_free(&marker->text);
}

/* The displacements are not compared, since loading changes those. */
static bool file_has_access(const struct type_marker *marker, size_t position,
			    const struct effect *live)
{
	const struct function_code *file = &marker->file;
	struct effect stored;

	if (position >= file->readable)
		return !file->readable;
	effect_decode(marker->convention,
		      (struct bytes){ file->bytes + position, file->readable - position }, 0,
		      &stored);
	return stored.flow == live->flow && stored.access_size == live->access_size &&
	       stored.segment == live->segment && stored.address.base == live->address.base &&
	       stored.address.index == live->address.index;
}

/* Types are those of the file's code, and say nothing of what the kernel put in its place. */
static const struct memory_access *access_of(const struct type_marker *marker, size_t position,
					     const struct instruction *instruction)
{
	static const struct memory_access unknown, stack = { .kind = ACCESS_STACK };
	const struct memory_access *access = access_at(&marker->accesses, position);
	struct effect effect;

	effect_decode(marker->convention, (struct bytes){ instruction->bytes, instruction->size },
		      instruction->address, &effect);
	if (!effect.access_size)
		return NULL;
	if (effect.is_stack_operation)
		return effect.flow == FLOW_NEXT ? &stack : NULL;
	return access->position == position && access->length == instruction->size &&
			       file_has_access(marker, position, &effect)
		       ? access
		       : &unknown;
}

struct error *annotation_add_types(struct annotation *annotation, enum type_marks marks)
{
	const struct function *function = annotation->function;
	AUTO(marker_free) struct type_marker marker = { convention_of(annotation->code.arch) };

	if (!marker.convention)
		return NULL;
	TRY(object_accesses_in(function->object, &function->symbol, &marker.accesses));
	if (annotation->code.source != CODE_FILE)
		TRY(function_code_read(function, CODE_FILE, 0, &marker.file));
	vec_for_each(row, &annotation->instructions) {
		const struct memory_access *access = access_of(
			&marker, annotation_position(annotation, row->instruction.address),
			&row->instruction);

		if (!access || (marks == TYPES_KNOWN && access->kind != ACCESS_TYPED))
			continue;
		marker.text.size = 0;
		access_put(&marker.text, access);
		row->access = access;
		row->access_text =
			TRY_ALLOC(arena_strdup(&annotation->arena, text_string(&marker.text)));
	}
	return text_error(&marker.text);
}
