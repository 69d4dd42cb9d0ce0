#include "lookup/log/code_check.h"

#include <endian.h>

#include "base/limits.h"

/* A function's code from its start, up to a little past some place in it. */
struct leading_code {
	struct place start;
	uint8_t *bytes;
	size_t size, position;
	enum arch arch;
};

static void leading_code_free(struct leading_code *code)
{
	free(code->bytes);
}

static struct error *read_from(const struct found_place *found, size_t before, size_t after,
			       struct leading_code *code)
{
	struct code_read read;

	code->start = (struct place){ FILE_OFFSET(found->place.offset.value - before) };
	code->position = before;
	code->bytes = TRY_ALLOC(malloc(before + after + 1));
	TRY(object_read_code(found->object,
			     &(struct code_request){ code->start, .source = CODE_FILE, code->bytes,
						     before + after },
			     &read));
	code->size = read.size;
	code->arch = read.arch;
	return NULL;
}

/* Reads nothing unless the place is in a function whose extent is known. */
static struct error *read_function(const struct found_place *found, struct leading_code *code)
{
	uint64_t position = found->place.offset.value - found->symbol.offset.value;

	if (!found->symbol.size || position > MIN(found->symbol.size, LIMIT_TYPED_INSTRUCTIONS))
		return NULL;
	return read_from(found, position, MIN(found->symbol.size - position, LOGGED_CODE_SIZE),
			 code);
}

static struct effect effect_at(const struct leading_code *code, size_t at)
{
	struct effect effect;

	effect_decode(convention_of(code->arch),
		      (struct bytes){ code->bytes + at, code->size - at }, at, &effect);
	return effect;
}

/* A relocation leaves the instruction what it was, so it counts only at `byte`. */
static struct error *find_patch(struct object *object, const struct leading_code *code,
				size_t start, size_t size, size_t byte, enum patch_kind *kind)
{
	*kind = PATCH_NONE;
	for (size_t i = start; i < start + size && !*kind; i++) {
		TRY(object_patch_at(object, (struct place){ { code->start.offset.value + i } },
				    kind));
		if (*kind == PATCH_RELOCATION && i != byte)
			*kind = PATCH_NONE;
	}
	return NULL;
}

struct error *role_of_place(const struct found_place *found, enum place_role *role)
{
	AUTO(leading_code_free) struct leading_code code = { 0 };
	struct effect last = { .is_decoded = true };
	enum patch_kind patch = PATCH_NONE;
	size_t at = 0;

	*role = ROLE_UNKNOWN;
	TRY(read_function(found, &code));
	if (!convention_of(code.arch) || code.size < code.position)
		return NULL;
	for (; at < code.position && last.is_decoded; at += last.size)
		last = effect_at(&code, at);
	if (at == code.position && last.flow == FLOW_CALL) {
		*role = ROLE_AFTER_CALL;
		return NULL;
	}
	TRY(find_patch(found->object, &code, at - last.size, last.size, SIZE_MAX, &patch));
	if (last.is_decoded && (!patch || patch == PATCH_RETURN_THUNK || patch == PATCH_ENDBR))
		*role = at == code.position ? ROLE_INSTRUCTION : ROLE_WITHIN_INSTRUCTION;
	return NULL;
}

static uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return le32toh(word);
}

/*
 * KASLR moves the x86 kernel by a multiple of 2 MB, less than 1 GB. That changes only the upper
 * half of an address, or of a distance to a per-CPU variable, and never an opcode.
 */
static bool is_slid(const uint8_t *stored, const uint8_t *logged, size_t size, size_t byte)
{
	for (size_t at = MAX(byte, 4) - 3; at + 2 <= byte && at + 4 <= size; at++) {
		uint32_t old = word_at(stored + at), new = word_at(logged + at);
		uint32_t slide = MIN(new - old, old - new);

		if ((!old || old >= 16 * MIB) && old < 3 * GIB && slide % (2 * MIB) == 0 &&
		    slide < GIB)
			return true;
	}
	return false;
}

/* Explains a change to one byte of an instruction, which may be one that no table lists. */
static struct byte_patch explain(const struct object *object, enum arch arch, enum patch_kind kind,
				 struct bytes stored, const uint8_t *logged, size_t byte)
{
	const uint32_t brk = 0xd4200000, brk_mask = 0xffe0001f, paciasp = 0xd503233f,
		       autiasp = 0xd50323bf;
	const uint8_t int3 = 0xcc;

	if (kind)
		return (struct byte_patch){ patch_kind_name(kind),
					    kind != PATCH_RELOCATION && kind != PATCH_LOCK_PREFIX };
	if (arch == ARCH_ARM64 && stored.size == sizeof(brk)) {
		if (word_at(stored.data) == paciasp || word_at(stored.data) == autiasp)
			return (struct byte_patch){ "shadow call stack", true };
		return (struct byte_patch){ (word_at(logged) & brk_mask) == brk ? "breakpoint"
										: NULL,
					    true };
	}
	if (logged[byte] == int3 && !byte)
		return (struct byte_patch){ "breakpoint", true };
	if (object->identity.kind == OBJECT_KERNEL &&
	    is_slid(stored.data, logged, stored.size, byte))
		return (struct byte_patch){ "KASLR" };
	return (struct byte_patch){ NULL, true };
}

/* `start` and `size` are of an instruction of the file. Only some of its bytes may be logged. */
static struct error *compare_instruction(const struct cpu_state *state, struct object *object,
					 const struct leading_code *code, size_t start, size_t size,
					 struct code_comparison *comparison)
{
	const uint8_t *stored = code->bytes + start;
	size_t index = state->marked + start - code->position; /* may wrap around */
	uint8_t logged[INSTRUCTION_MAX_SIZE];
	bool is_whole = index < state->code_size && index + size <= state->code_size;

	for (size_t i = 0; i < size; i++)
		logged[i] = index + i < state->code_size ? state->code[index + i] : stored[i];
	for (size_t i = 0; i < size; i++) {
		enum patch_kind kind;

		if (logged[i] == stored[i])
			continue;
		TRY(find_patch(object, code, start, size, start + i, &kind));
		comparison->patches[index + i] = explain(object, code->arch, kind,
							 (struct bytes){ stored, size }, logged, i);
		comparison->differs |= is_whole && !comparison->patches[index + i].name;
	}
	return NULL;
}

/* A program's code is not patched, so its neighbours count too, and it needs no symbols. */
static struct error *read_compared(const struct cpu_state *state, const struct found_place *found,
				   struct leading_code *code)
{
	if (object_is_in_kernel(found->object))
		return read_function(found, code);
	TRY(read_from(found, state->marked, LOGGED_CODE_SIZE, code));
	if (code->size > state->marked)
		return NULL;
	free(TAKE(code->bytes));
	return read_from(found, 0, LOGGED_CODE_SIZE, code);
}

struct error *code_compare(const struct cpu_state *state, const struct found_place *found,
			   struct code_comparison *comparison)
{
	AUTO(leading_code_free) struct leading_code code = { 0 };

	*comparison = (struct code_comparison){ 0 };
	TRY(read_compared(state, found, &code));
	if (code.size <= code.position)
		return NULL;
	comparison->arch = code.arch;
	comparison->first = state->marked - MIN(state->marked, code.position);
	comparison->end = MIN(state->code_size ?: LOGGED_CODE_SIZE,
			      state->marked + code.size - code.position);
	memcpy(comparison->stored + comparison->first,
	       code.bytes + code.position + comparison->first - state->marked,
	       comparison->end - comparison->first);
	if (object_is_in_kernel(found->object) && !convention_of(code.arch)) {
		comparison->end = comparison->first;
		return NULL;
	}
	for (size_t at = 0, size; at < code.size; at += size) {
		size = object_is_in_kernel(found->object) || code.arch == ARCH_ARM64
			       ? effect_at(&code, at).size
			       : 1;
		TRY(compare_instruction(state, found->object, &code, at, size, comparison));
	}
	return NULL;
}
