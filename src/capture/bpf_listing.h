/* Writes the few BPF instructions that probes need, so that no compiler for BPF is needed. */
#pragma once

#include <assert.h>
#include <bpf/bpf.h>

#include "base/macros.h"

enum {
	BPF_CONTEXT = BPF_REG_6, /* keeps the program's argument across calls */
	BPF_FRAME = BPF_REG_10,
};

struct bpf_listing {
	struct bpf_insn code[64];
	size_t count;
};

static inline void emit(struct bpf_listing *listing, uint8_t code, uint8_t to, uint8_t from,
			int16_t offset, int32_t value)
{
	assert(listing->count < ARRAY_SIZE(listing->code));

	struct bpf_insn *instruction = &listing->code[listing->count++];

	*instruction = (struct bpf_insn){ code, .off = offset, .imm = value };
	instruction->dst_reg = to & 0xfU;
	instruction->src_reg = from & 0xfU;
}

static inline void emit_copy(struct bpf_listing *listing, uint8_t to, uint8_t from)
{
	emit(listing, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
}

static inline void emit_number(struct bpf_listing *listing, uint8_t to, uint64_t value)
{
	emit(listing, BPF_LD | BPF_IMM | BPF_DW, to, 0, 0, (int32_t)value);
	emit(listing, 0, 0, 0, 0, (int32_t)(value >> 32));
}

static inline void emit_map(struct bpf_listing *listing, uint8_t to, int map_fd)
{
	emit(listing, BPF_LD | BPF_IMM | BPF_DW, to, BPF_PSEUDO_MAP_FD, 0, map_fd);
	emit(listing, 0, 0, 0, 0, 0);
}

/* A slot is a variable, by its offset from BPF_FRAME. */
static inline void emit_slot_address(struct bpf_listing *listing, uint8_t to, int16_t slot)
{
	emit_copy(listing, to, BPF_FRAME);
	emit(listing, BPF_ALU64 | BPF_ADD, to, 0, 0, slot);
}

/* The rest work on r0, which takes the result of a call and gives the program's own. */

static inline void emit_call(struct bpf_listing *listing, enum bpf_func_id helper)
{
	emit(listing, BPF_JMP | BPF_CALL, 0, 0, 0, (int32_t)helper);
}

static inline void emit_load(struct bpf_listing *listing, uint8_t size, uint8_t base,
			     int16_t offset)
{
	emit(listing, BPF_LDX | BPF_MEM | size, BPF_REG_0, base, offset, 0);
}

static inline void emit_save(struct bpf_listing *listing, uint8_t size, int16_t slot)
{
	emit(listing, BPF_STX | BPF_MEM | size, BPF_FRAME, BPF_REG_0, slot, 0);
}

static inline void emit_return(struct bpf_listing *listing)
{
	emit(listing, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static inline void emit_return_zero(struct bpf_listing *listing)
{
	emit(listing, BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 0);
	emit_return(listing);
}

/* Returns 0 unless r0 compares so with the value. */
static inline void emit_require(struct bpf_listing *listing, uint8_t comparison, int32_t value)
{
	emit(listing, BPF_JMP | comparison, BPF_REG_0, 0, 2, value);
	emit_return_zero(listing);
}

static inline struct bpf_listing bpf_listing_begin(void)
{
	struct bpf_listing listing = { 0 };

	emit_copy(&listing, BPF_CONTEXT, BPF_REG_1);
	return listing;
}

/* Returns a descriptor or a negative errno. */
static inline int bpf_listing_load(const struct bpf_listing *listing, enum bpf_prog_type type)
{
	/* Some helpers are only for programs whose licence agrees with the GPL. */
	return bpf_prog_load(type, "perfsym_probe", "Dual BSD/GPL", listing->code, listing->count,
			     NULL);
}
