#include "object/dwarf/cfi.h"

#include <dwarf.h>

#include "base/arena.h"
#include "base/lock.h"
#include "base/table.h"
#include "object/dwarf/extents.h"
#include "object/dwarf/frame_source.h"
#include "object/dwarf/stub_rules.h"

/* In the order they are tried. Each is opened when those before it first fail. */
enum source_number {
	PROGRAM_EH_FRAME,
	PROGRAM_DEBUG_FRAME,
	DEBUG_FILE_DEBUG_FRAME,
	SOURCE_COUNT,
};

struct cfi {
	const struct elf_file *program, *debug_file;

	struct once extents_once;
	struct extents extents;

	pthread_mutex_t lock; /* guards the rest */
	struct frame_source sources[SOURCE_COUNT];
	unsigned sources_opened;
	struct table by_address;
	struct table by_contents; /* a large program has only a few hundred different rules */
	struct arena arena;
};

struct draft {
	struct unwind_rule rule;
	struct recovery saved[UNWIND_REGISTERS];
};

struct error *cfi_open(const struct elf_file *program, const struct elf_file *debug_file,
		       struct cfi **result)
{
	struct cfi *cfi = TRY_ALLOC(calloc(1, sizeof(*cfi)));

	cfi->program = program;
	cfi->debug_file = debug_file == program ? NULL : debug_file;
	*result = cfi;
	return NULL;
}

void cfi_close(struct cfi *cfi)
{
	if (!cfi)
		return;
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		frame_source_close(&cfi->sources[i]);
	extents_free(&cfi->extents);
	table_free(&cfi->by_address);
	table_free(&cfi->by_contents);
	arena_free(&cfi->arena);
	free(cfi);
}

static bool set_offset(struct recovery *recovery, uint64_t offset)
{
	recovery->offset = (int32_t)offset;
	return recovery->offset == (int64_t)offset;
}

static bool set_source(struct recovery *recovery, uint64_t source, uint64_t offset)
{
	recovery->kind = RECOVER_FROM_REGISTER;
	recovery->source = (uint8_t)source;
	return source < UNWIND_REGISTERS && set_offset(recovery, offset);
}

/* libdw keeps a real expression for as long as its source is open. */
static bool set_expression(struct recovery *recovery, const Dwarf_Op *operations, size_t count)
{
	recovery->kind = RECOVER_BY_EXPRESSION;
	recovery->operations = operations;
	recovery->operation_count = (uint8_t)count;
	return count > 0 && count <= UINT8_MAX;
}

static bool compile_cfa(Dwarf_Frame *frame, struct recovery *cfa)
{
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_frame_cfa(frame, &operations, &count) != 0)
		return false;
	if (count == 1 && operations->atom == DW_OP_bregx)
		return set_source(cfa, operations->number, operations->number2);
	return set_expression(cfa, operations, count);
}

/* libdw spells the simple rules as expressions too: regx, or cfa [plus_uconst] [stack_value]. */
static bool compile_simple_rule(const Dwarf_Op *operations, size_t count, struct recovery *recovery)
{
	bool has_offset = count > 1 && operations[1].atom == DW_OP_plus_uconst;
	bool is_value = operations[count - 1].atom == DW_OP_stack_value;

	if (operations->atom == DW_OP_regx)
		return set_source(recovery, operations->number, 0);
	recovery->kind = is_value ? RECOVER_FROM_CFA : RECOVER_AT_CFA;
	return set_offset(recovery, has_offset ? operations[1].number : 0);
}

static bool compile_register(Dwarf_Frame *frame, uint8_t number, struct draft *draft)
{
	Dwarf_Op simple[3], *operations;
	size_t count;

	if (dwarf_frame_register(frame, number, simple, &operations, &count) != 0)
		return false;
	if (!count) {
		/*
		 * "Same value" has no operations at all. "Undefined" matters only for the return
		 * address: libdw also says it of registers that the CFI merely does not mention.
		 */
		draft->rule.is_outermost |= operations && number == draft->rule.return_register;
		return true;
	}

	struct recovery *recovery = &draft->saved[draft->rule.saved_count++];

	recovery->target = number;
	return operations == simple ? compile_simple_rule(operations, count, recovery)
				    : set_expression(recovery, operations, count);
}

/* The return address has the last of the general registers' numbers, but for arm64's sp. */
static bool compile_frame(Dwarf_Frame *frame, enum arch arch, struct draft *draft)
{
	int return_register = dwarf_frame_info(frame, NULL, NULL, &draft->rule.is_signal_frame);
	int last = arch == ARCH_ARM64 ? MAX(return_register, 31) : return_register;

	if (return_register < 0 || last >= UNWIND_REGISTERS)
		return false;
	draft->rule.return_register = (uint8_t)return_register;
	for (int number = 0; number <= last; number++)
		if (!compile_register(frame, (uint8_t)number, draft))
			return false;
	return compile_cfa(frame, &draft->rule.cfa);
}

static bool rules_are_equal(const struct unwind_rule *a, const struct unwind_rule *b)
{
	return a->return_register == b->return_register && a->is_outermost == b->is_outermost &&
	       a->is_signal_frame == b->is_signal_frame && a->saved_count == b->saved_count &&
	       memcmp(&a->cfa, &b->cfa, sizeof(a->cfa)) == 0 &&
	       memcmp(a->saved, b->saved, a->saved_count * sizeof(*a->saved)) == 0;
}

static struct error *intern_rule(struct cfi *cfi, const struct unwind_rule *rule,
				 const struct unwind_rule **result)
{
	size_t saved_size = rule->saved_count * sizeof(*rule->saved);
	uint64_t hash = hash_add(hash_bytes(&rule->cfa, sizeof(rule->cfa)),
				 hash_bytes(rule->saved, saved_size));

	table_for_each_match(*result, &cfi->by_contents, hash)
		if (rules_are_equal(*result, rule))
			return NULL;

	struct unwind_rule *copy = TRY_ALLOC(arena_copy(&cfi->arena, rule, sizeof(*rule)));

	copy->saved = TRY_ALLOC(arena_copy(&cfi->arena, rule->saved, saved_size));
	*result = copy;
	return table_add(&cfi->by_contents, hash, copy);
}

static struct error *open_next_source(struct cfi *cfi)
{
	enum source_number number = cfi->sources_opened++;
	const struct elf_file *file =
		number == DEBUG_FILE_DEBUG_FRAME ? cfi->debug_file : cfi->program;

	if (!file)
		return NULL;
	if (number != PROGRAM_EH_FRAME)
		return frame_source_open_debug_frame(file, &cfi->sources[number]);
	frame_source_open_eh_frame(file, &cfi->sources[number]);
	return NULL;
}

static struct error *compile_rule_at(struct cfi *cfi, struct link_addr address,
				     const struct unwind_rule **rule)
{
	const struct elf_file *file = cfi->program ?: cfi->debug_file;

	for (unsigned number = 0; number < SOURCE_COUNT; number++) {
		AUTO_FREE Dwarf_Frame *frame = NULL;
		struct draft draft = { .rule.saved = draft.saved };

		if (number == cfi->sources_opened)
			TRY(open_next_source(cfi));

		Dwarf_CFI *source = cfi->sources[number].cfi;

		if (source && dwarf_cfi_addrframe(source, address.value, &frame) == 0 &&
		    compile_frame(frame, file->arch, &draft))
			return intern_rule(cfi, &draft.rule, rule);
	}
	*rule = cfi->program ? stub_rule_at(cfi->program, address) : NULL;
	return NULL;
}

struct error *cfi_rule_at(struct cfi *cfi, struct link_addr address,
			  const struct unwind_rule **result)
{
	static const struct unwind_rule none;

	LOCK(&cfi->lock);

	const struct unwind_rule *rule = table_get(&cfi->by_address, address.value);

	if (!rule) {
		TRY(compile_rule_at(cfi, address, &rule));
		TRY(table_add(&cfi->by_address, address.value, rule ?: &none));
	}
	*result = rule == &none ? NULL : rule;
	return NULL;
}

static struct error *load_extents(void *context)
{
	struct cfi *cfi = context;

	return cfi->program ? extents_read(cfi->program, &cfi->extents) : NULL;
}

struct error *cfi_function_at(struct cfi *cfi, struct link_addr address, struct link_addr *start,
			      uint64_t *size)
{
	TRY(once_run(&cfi->extents_once, load_extents, cfi));

	const struct extent *extent = extents_find(&cfi->extents, address);

	*start = extent ? extent->start : address;
	*size = extent ? extent->size : 0;
	return NULL;
}
