#include "profile/code/patches.h"

#include "disasm/effect.h"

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

static struct effect effect_of(const struct patch_comparison *comparison,
			       const struct instruction *instruction)
{
	const struct calling_convention *convention = convention_of(comparison->file.read.arch);
	struct effect effect = { 0 };

	if (convention)
		effect_decode(convention, (struct bytes){ instruction->bytes, instruction->size },
			      instruction->address, &effect);
	return effect;
}

static bool is_breakpoint(const struct instruction *instruction)
{
	return starts_with(instruction->text, "int3") || starts_with(instruction->text, "brk");
}

/* Names a patch by the tables of the file. A kprobe is in none, since it may go anywhere. */
static struct error *classify(const struct patch_comparison *comparison,
			      struct annotated_instruction *live)
{
	const struct function *function = comparison->file.function;
	const struct instruction *instruction = &live->instruction;
	uint64_t position = comparison->current.address - comparison->file.address;
	enum patch_kind kind = PATCH_NONE;

	for (size_t i = 0; i < comparison->current.size && !kind; i++)
		TRY(object_patch_at(function->object, function_place(function, position + i),
				    &kind));
	if (is_breakpoint(instruction) ||
	    (live->target_name && strstr(live->target_name, "kprobe")))
		live->patch = "kprobe";
	else
		live->patch = patch_kind_name(kind);
	live->is_routine = !is_breakpoint(instruction) &&
			   (kind == PATCH_RETURN_THUNK || kind == PATCH_ENDBR ||
			    (kind == PATCH_FTRACE && instruction->flow != FLOW_CALL));
	return NULL;
}

/* A patch need not keep instruction boundaries, so this gives all that share a byte with `live`. */
static struct error *describe_original(struct patch_comparison *comparison,
				       struct annotated_instruction *live, bool *is_all_nops)
{
	size_t start = live->instruction.address - comparison->file.address;
	struct text *original = &comparison->original;
	struct code_target target;
	const char *text;

	/* The next row may be another version of this one. */
	struct instruction first = comparison->current;
	size_t after_first = comparison->next_position;

	*is_all_nops = true;
	for (original->size = 0;; advance(comparison)) {
		TRY(find_code_target(comparison->finder, &comparison->file, &comparison->current,
				     comparison->arena, &target, &text));
		text_puts(original, text);
		*is_all_nops &= effect_of(comparison, &comparison->current).is_nop;
		if (comparison->next_position >= start + live->instruction.size)
			break;
		text_puts(original, "; ");
	}
	comparison->current = first;
	comparison->next_position = after_first;
	return text_error(original);
}

/* Padding fills the rest of an instruction that something shorter replaced, or replaces nops. */
static struct error *mark_patch(struct patch_comparison *comparison,
				struct annotated_instruction *live)
{
	const struct instruction *instruction = &live->instruction;
	bool replaces_nops;

	while (comparison->next_position <= instruction->address - comparison->file.address)
		advance(comparison);
	TRY(describe_original(comparison, live, &replaces_nops));
	TRY(classify(comparison, live));
	if (effect_of(comparison, instruction).is_nop &&
	    (comparison->current.address != instruction->address ||
	     (replaces_nops && !is_breakpoint(instruction) && !live->is_routine))) {
		live->patch = NULL;
		live->is_routine = false;
		return NULL;
	}
	live->original = TRY_ALLOC(arena_string(comparison->arena, comparison->original.data,
						comparison->original.size));
	return NULL;
}

static void mark_padding(const struct patch_comparison *comparison, struct annotation *annotation)
{
	bool is_reached = true;

	vec_for_each(row, &annotation->instructions) {
		enum instruction_flow flow = row->instruction.flow;

		is_reached |= row->is_jump_target || row->version ||
			      row->weights != annotation->no_weights;
		row->is_padding = !is_reached && !row->original &&
				  effect_of(comparison, &row->instruction).is_nop;
		/* A static key that jumps now may fall through at any time. */
		is_reached = !row->is_padding && flow != FLOW_RETURN &&
			     (flow != FLOW_JUMP ||
			      strings_agree(row->patch, patch_kind_name(PATCH_STATIC_KEY)));
	}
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
			TRY(mark_patch(&comparison, live));
	mark_padding(&comparison, annotation);
	return NULL;
}
