#include "lookup/log/code.h"

#include <inttypes.h>

#include "format/demangle.h"

struct code_lister {
	struct code_decoder *decoder;
	const struct code_evidence *evidence;
	struct bytes code;
	size_t marked;
	uint64_t offset,
		function_size; /* of the mark in its function; the size is 0 if not known */
	struct arena *arena;
	struct text text;
};

static void code_lister_free(struct code_lister *lister)
{
	text_free(&lister->text);
}

static struct bytes code_from(const struct code_lister *lister, size_t at)
{
	return (struct bytes){ lister->code.data + at, lister->code.size - at };
}

/* At address 0, a target is its distance from the instruction. */
static struct instruction instruction_at(const struct code_lister *lister, size_t at)
{
	struct instruction instruction;

	disassemble(lister->decoder->disassembler, code_from(lister, at), 0, &instruction);
	if (starts_with(instruction.text, "adrp")) { /* its page too is only a distance here */
		instruction.target = strtoull(strrchr(instruction.text, ' '), NULL, 16);
		instruction.has_target = instruction.is_target_data = true;
	}
	return instruction;
}

/*
 * The line begins at any byte. Of the readings that lead to the mark, we show only the part that
 * they all share.
 */
static size_t first_sure_instruction(const struct code_lister *lister)
{
	uint64_t shared = UINT64_MAX;

	if (lister->function_size && lister->offset <= lister->marked)
		return lister->marked - lister->offset;
	if (lister->decoder->arch == ARCH_ARM64)
		return 0;
	for (size_t start = 0; start < MIN(INSTRUCTION_MAX_SIZE, lister->marked); start++) {
		struct instruction instruction = { .is_decoded = true };
		uint64_t starts = 0;
		size_t at = start;

		for (; at < lister->marked && instruction.is_decoded; at += instruction.size) {
			instruction = instruction_at(lister, at);
			starts |= UINT64_C(1) << at;
		}
		if (at == lister->marked && instruction.is_decoded)
			shared &= starts;
	}
	return shared && shared != UINT64_MAX ? (size_t)__builtin_ctzll(shared) : lister->marked;
}

/* Returns the patch that put an instruction there, and says whether the file has the same one. */
static const char *patch_of(const struct code_lister *lister, size_t at, size_t size, bool *is_same)
{
	const struct code_comparison *comparison = lister->evidence->comparison;

	*is_same = comparison && at >= comparison->first && at + size <= comparison->end;
	for (size_t i = at; *is_same && i < at + size; i++) {
		if (comparison->patches[i].replaces_instruction) {
			*is_same = false;
			return comparison->patches[i].name;
		}
	}
	return NULL;
}

static struct error *find_reference(const struct code_lister *lister, size_t at,
				    const struct instruction *instruction,
				    struct reference *reference)
{
	const struct found_place *found = lister->evidence->found;
	uint64_t distance = at - lister->marked;
	struct found_place target = { 0 };
	bool is_same;

	patch_of(lister, at, instruction->size, &is_same);
	if (!is_same)
		return NULL;
	TRY(object_reference_at(found->object,
				(struct place){ { found->place.offset.value + distance } },
				instruction->size, reference));
	if (reference->name || !found->has_link || starts_with(instruction->text, "adrp") ||
	    memcmp(instruction->bytes, lister->evidence->comparison->stored + at,
		   instruction->size) != 0)
		return NULL;
	TRY(place_in_file(found->object,
			  LINK_ADDR(found->link.value + distance + instruction->target), &target));
	*reference = (struct reference){ target.symbol.name,
					 target.place.offset.value - target.symbol.offset.value };
	return NULL;
}

/* The log does not say where the code ran, so a target is a name or a distance, but no address. */
static struct error *put_target(struct code_lister *lister, size_t at,
				const struct instruction *instruction)
{
	const struct query *frame = lister->evidence->program_counter;
	uint64_t in_function = lister->offset + at - lister->marked + instruction->target;
	int64_t distance = (int64_t)instruction->target;
	struct text *text = &lister->text;
	struct reference reference = { 0 };

	text->size =
		slice_trim((struct slice){ text->data, text->size }, "", HEXADECIMALS "x").size;
	TRY(find_reference(lister, at, instruction, &reference));
	if (reference.name && lister->decoder->no_demangle) {
		text_put_safe(text, reference.name);
	} else if (reference.name) {
		text_put_demangled(text, reference.name, false);
	} else if (!instruction->is_target_data && in_function < lister->function_size &&
		   frame->name.size) {
		text_put_safe_bytes(text, frame->name.data, frame->name.size);
		reference.offset = in_function;
	} else {
		text_printf(text, ".%c%#" PRIx64, distance < 0 ? '-' : '+',
			    distance < 0 ? -instruction->target : instruction->target);
	}
	if (reference.offset)
		text_printf(text, "+%#" PRIx64, reference.offset);
	return NULL;
}

static struct error *take_text(struct code_lister *lister, const char **string)
{
	TRY(text_error(&lister->text));
	*string = TRY_ALLOC(arena_strdup(lister->arena, text_string(&lister->text)));
	lister->text.size = 0;
	return NULL;
}

static bool is_filler(const char *text)
{
	return strstr(text, "nop") || starts_with(text, "int3");
}

static struct error *list_instructions(struct code_lister *lister, struct decoded_code *code)
{
	size_t end = code->is_from_file ? lister->marked + 1 : lister->code.size;
	size_t useful_count = 0;

	if (lister->function_size > lister->offset)
		end = MIN(end, lister->marked + MIN(lister->function_size - lister->offset, end));
	for (size_t at = first_sure_instruction(lister), size; at < end; at += size) {
		struct instruction instruction = instruction_at(lister, at);
		bool is_same;

		size = instruction.size;
		/* What does not decode after the mark is most likely cut short. */
		if (at > lister->marked && !instruction.is_decoded)
			break;
		if (at < lister->marked && at + size > lister->marked) {
			size = lister->marked - at;
			continue;
		}

		struct logged_instruction row = {
			(int64_t)(lister->offset + at - lister->marked),
			{ lister->code.data + at, size },
			.patch = patch_of(lister, at, size, &is_same),
			.is_marked = at == lister->marked,
		};

		text_puts(&lister->text, instruction.text);
		if (instruction.has_target)
			TRY(put_target(lister, at, &instruction));
		TRY(take_text(lister, &row.text));
		TRY(vec_push(&code->instructions, row));
		if (at <= lister->marked || !is_filler(row.text))
			useful_count = code->instructions.count;
	}
	code->instructions.count = useful_count;
	return NULL;
}

static void put_register(struct text *text, const char *before, const struct cpu_state *state,
			 uint8_t reg)
{
	if (reg == REGISTER_ZERO || reg > LAST_GENERAL_REGISTER)
		return;
	text_printf(text, " %s %s", before, convention_of(state->arch)->register_names[reg]);
	if (state->known_registers & REGISTER_BIT(reg))
		text_printf(text, " = %#" PRIx64, state->registers[reg]);
}

static struct error *describe_access(struct code_lister *lister, const char **description)
{
	const struct cpu_state *state = lister->evidence->state;
	const struct found_place *found = lister->evidence->found;
	struct function_accesses accesses = { 0 };
	struct text *text = &lister->text;
	struct effect effect;
	bool is_same;

	if (lister->decoder->arch != state->arch || !convention_of(state->arch))
		return NULL;
	effect_decode(convention_of(state->arch), code_from(lister, lister->marked), 0, &effect);
	if (!effect.access_size || !(effect.reads || effect.writes))
		return NULL;
	patch_of(lister, lister->marked, effect.size, &is_same);
	if (is_same)
		TRY(object_accesses_in(found->object, &found->symbol, &accesses));

	const struct memory_access *access = access_at(&accesses, lister->offset);

	text_puts(text, !effect.writes ? "reads " : effect.reads ? "reads and writes " : "writes ");
	if (access->kind == ACCESS_TYPED)
		access_put(text, access);
	else
		text_printf(text, "%u byte%s", effect.access_size,
			    effect.access_size > 1 ? "s" : "");
	put_register(text, "through", state, effect.address.base);
	put_register(text, "with index", state, effect.address.index);
	return take_text(lister, description);
}

static struct error *choose_arch(struct code_decoder *decoder, enum arch arch)
{
	if (decoder->disassembler && decoder->arch == arch)
		return NULL;
	disassembler_destroy(TAKE(decoder->disassembler));
	decoder->arch = arch;
	return disassembler_create(&(struct disasm_options){ arch }, &decoder->disassembler);
}

struct error *code_decode(struct code_decoder *decoder, const struct code_evidence *evidence,
			  struct arena *arena, struct decoded_code *code)
{
	const struct cpu_state *state = evidence->state;
	const struct code_comparison *comparison = evidence->comparison;
	const struct found_place *found = evidence->found;
	AUTO(code_lister_free)
	struct code_lister lister = {
		decoder, evidence, { state->code, state->code_size }, state->marked, .arena = arena
	};

	*code = (struct decoded_code){ .is_from_file = !state->code_size };
	if (code->is_from_file && !comparison)
		return NULL;
	if (code->is_from_file)
		lister.code = (struct bytes){ comparison->stored, comparison->end };
	if (found && found->symbol.size) {
		lister.offset = found->place.offset.value - found->symbol.offset.value;
		lister.function_size = found->symbol.size;
	} else if (evidence->program_counter && evidence->program_counter->size) {
		lister.offset = evidence->program_counter->offset;
		lister.function_size = evidence->program_counter->size;
	}
	code->counts_from_function = lister.function_size;

	AUTO(error_freep)
	struct error *error = choose_arch(decoder, comparison ? comparison->arch : state->arch);

	if (error && error_shortage(error))
		return TAKE(error);
	if (error)
		code->problem = TRY_ALLOC(arena_strdup(arena, error->message));
	else
		TRY(list_instructions(&lister, code));
	return describe_access(&lister, &code->access);
}

void code_decoder_free(struct code_decoder *decoder)
{
	disassembler_destroy(decoder->disassembler);
}
