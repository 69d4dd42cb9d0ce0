#include "object/dwarf/stub_rules.h"

/* The dynamic loader's _start, and musl's, take a few instructions and have no CFI. */
#define ENTRY_CODE_SIZE 64

static const struct unwind_rule outermost = { .is_outermost = true };

/* A function that has just been called, and has since pushed this many words. */
#define X86_RULE(stack_pointer, return_address, word, pushed)                                  \
	{                                                                                      \
		.return_register = (return_address),                                           \
		.cfa = { RECOVER_FROM_REGISTER, .source = (stack_pointer),                     \
			 .offset = (word) * (1 + (pushed)) },                                  \
		.saved_count = 1,                                                              \
		.saved = &(const struct recovery){ RECOVER_AT_CFA, .target = (return_address), \
						   .offset = -(word) },                        \
	}

static const struct unwind_rule x86_64_rules[] = { X86_RULE(7, 16, 8, 0), X86_RULE(7, 16, 8, 1) };
static const struct unwind_rule i386_rules[] = { X86_RULE(4, 8, 4, 0), X86_RULE(4, 8, 4, 1) };
static const struct unwind_rule arm64_rule = {
	.return_register = 30,
	.cfa = { RECOVER_FROM_REGISTER, .source = 31 },
};

/* An x86 stub that binds lazily pushes its number, then makes its only direct jump. */
static bool has_pushed(struct bytes code, uint64_t offset)
{
	enum {
		BND_PREFIX = 0xf2,
		DIRECT_JUMP = 0xe9
	};

	offset += offset < code.size && code.data[offset] == BND_PREFIX;
	return offset < code.size && code.data[offset] == DIRECT_JUMP;
}

const struct unwind_rule *stub_rule_at(const struct elf_file *program, struct link_addr address)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct elf_section *plt = elf_file_section(program, names[i]);
		uint64_t offset = plt ? address.value - plt->header.sh_addr : 0;

		if (!plt || offset >= plt->data.size)
			continue;
		if (program->arch == ARCH_X86_64)
			return &x86_64_rules[has_pushed(plt->data, offset)];
		if (program->arch == ARCH_I386)
			return &i386_rules[has_pushed(plt->data, offset)];
		if (program->arch == ARCH_ARM64)
			return &arm64_rule;
	}

	uint64_t entry = program->header.e_entry;

	return entry && address.value - entry < ENTRY_CODE_SIZE ? &outermost : NULL;
}
