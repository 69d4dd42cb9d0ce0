/* What the unwinder knows while it stands in one frame: some registers, and the copied stack. */
#pragma once

#include <endian.h>

#include "base/arch.h"
#include "format/dwarf/cfi/unwind_rule.h"
#include "recording/sample.h"

struct unwind_state;

/* How one instruction set's programs use their registers. Registers go by their DWARF numbers. */
struct unwind_abi {
	enum arch arch;
	uint8_t word_size;
	uint8_t stack_pointer, frame_pointer;
	uint8_t instruction_pointer;   /* also the highest of the general registers */
	const uint8_t *perf_registers; /* perf's number for each; NULL if they are the same */

	/* Where a signal handler returns to, for systems that give that code no usable CFI. */
	struct bytes signal_return_code;
	const struct unwind_rule *signal_return_rule;
	/*
	 * Optional. For a vdso whose image is missing: returns a rule that the stack bears out, or
	 * NULL.
	 */
	const struct unwind_rule *(*infer_vdso_rule)(struct unwind_state *state, bool in_call);
};

/*
 * Returns NULL if a process with these registers cannot be unwound. `machine` is the recording's
 * architecture.
 */
const struct unwind_abi *unwind_abi_for(enum arch machine,
					const struct sample_registers *registers);

struct register_file {
	uint64_t known; /* a bit for each register whose value is known */
	uint64_t values[UNWIND_REGISTERS];
};

struct unwind_state {
	const struct unwind_abi *abi;
	struct register_file registers;
	struct bytes stack;
	uint64_t stack_address; /* of the copy's first byte */
	uint64_t lowest_frame;	/* this frame and its callers lie at or above it */
	size_t stack_capacity;	/* what the kernel would have copied, had it been able to */
	bool left_signal_stack; /* the copy is of an alternate signal stack, and was dropped */

	/* What the current step asked for in vain. */
	bool missed_vector_length, missed_stack;
	uint64_t missed_address; /* if `missed_stack` */
};

/* No copy of a stack reaches this far, since the size of a record has 16 bits. */
#define UNWIND_FARTHEST_COPY (64 * KIB)

static inline bool unwind_miss(struct unwind_state *state, uint64_t address)
{
	state->missed_stack = true;
	state->missed_address = address;
	return false;
}

static inline bool register_get(const struct register_file *file, uint64_t number, uint64_t *value)
{
	if (number >= UNWIND_REGISTERS || !(file->known >> number & 1))
		return false;
	*value = file->values[number];
	return true;
}

static inline void register_set(struct register_file *file, unsigned number, uint64_t value)
{
	file->values[number] = value;
	file->known |= 1ULL << number;
}

static inline void register_forget(struct register_file *file, unsigned number)
{
	file->known &= ~(1ULL << number);
}

static inline uint64_t unwind_word(const struct unwind_state *state, uint64_t value)
{
	return state->abi->word_size == 4 ? (uint32_t)value : value;
}

static inline bool unwind_read(struct unwind_state *state, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - state->stack_address, word = 0;

	if (offset > state->stack.size || state->stack.size - offset < state->abi->word_size)
		return unwind_miss(state, address);
	if (state->abi->word_size == 8)
		memcpy(&word, state->stack.data + offset, 8);
	else
		memcpy(&word, state->stack.data + offset, 4);
	*value = le64toh(word);
	return true;
}

/*
 * Runs the DWARF expression of `recovery`, starting with the CFA on its stack if there is one yet.
 * Returns false if it needs what is not known.
 */
bool unwind_evaluate(struct unwind_state *state, const struct register_recovery *recovery,
		     const uint64_t *cfa, uint64_t *result);
