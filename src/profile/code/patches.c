#include "profile/code/patches.h"

struct patch_comparison {
	struct function_code file; /* at the addresses of the live code */
	struct disassembler *disassembler;
	struct target_finder *finder;
	struct arena *arena;

	struct instruction current; /* the file's instruction at or just before the live one */
	size_t next_position;
	struct text original;
};

static bool is_patched(const struct patch_comparison *comparison, const struct instruction *live)
{
	const struct function_code *file = &comparison->file;
	size_t position = live->address - file->address;

	if (position + live->size > file->read.size)
		return false;
	for (size_t i = 0; i < live->size; i++)
		if (live->bytes[i] != file->bytes[position + i] && !file->relocated[position + i])
			return true;
	return false;
}

static void advance(struct patch_comparison *comparison)
{
	function_code_decode(&comparison->file, comparison->disassembler, comparison->next_position,
			     &comparison->current);
	comparison->next_position += comparison->current.size;
}

/* A patch need not keep instruction boundaries, so this gives all that share a byte with `live`. */
static struct error *describe_original(struct patch_comparison *comparison,
				       struct annotated_instruction *live)
{
	size_t start = live->instruction.address - comparison->file.address;
	struct text *original = &comparison->original;
	struct code_target target;
	const char *text;

	while (comparison->next_position <= start)
		advance(comparison);

	/* The next row may be another version of this one. */
	struct instruction first = comparison->current;
	size_t after_first = comparison->next_position;

	for (original->size = 0;; advance(comparison)) {
		TRY(find_code_target(comparison->finder, &comparison->file, &comparison->current,
				     comparison->arena, &target, &text));
		text_puts(original, text);
		if (comparison->next_position >= start + live->instruction.size)
			break;
		text_puts(original, "; ");
	}
	comparison->current = first;
	comparison->next_position = after_first;
	TRY(text_error(original));
	live->original = TRY_ALLOC(arena_string(comparison->arena, original->data, original->size));
	return NULL;
}

static void comparison_free(struct patch_comparison *comparison)
{
	function_code_free(&comparison->file);
	text_free(&comparison->original);
}

struct error *mark_patches(struct annotation *annotation, struct disassembler *disassembler,
			   struct target_finder *finder)
{
	const struct function *function = annotation->function;
	uint64_t live_address = annotation->instructions.items[0].instruction.address;
	AUTO(comparison_free)
	struct patch_comparison comparison = {
		.disassembler = disassembler,
		.finder = finder,
		.arena = &annotation->arena,
	};

	TRY(function_code_read(function, CODE_FILE, 0, &comparison.file));
	if (!comparison.file.read.size)
		return NULL;
	comparison.file.address = live_address;

	annotation->original_path = comparison.file.read.path;
	vec_for_each(live, &annotation->instructions)
		if (is_patched(&comparison, &live->instruction))
			TRY(describe_original(&comparison, live));
	return NULL;
}
