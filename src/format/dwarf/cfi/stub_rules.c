#include "format/dwarf/cfi/stub_rules.h"

#include "format/elf/plt.h"

/* The dynamic loader's _start, and musl's, take a few instructions and have no CFI. */
#define ENTRY_CODE_SIZE 64
#define FIRST_ENTRY_SIZE 16

static const struct unwind_rule outermost = { .is_outermost = true };

/* The rule for code that has just been called, and has since pushed `pushed` words. */
#define X86_RULE(stack_pointer, return_address, word, pushed)                           \
	{                                                                               \
		.return_register = (return_address),                                    \
		.cfa = { .kind = RECOVER_FROM_REGISTER,                                 \
			 .source = (stack_pointer),                                     \
			 .offset = (word) * (1 + (pushed)) },                           \
		.saved_count = 1,                                                       \
		.saved = &(const struct register_recovery){ .kind = RECOVER_AT_CFA,     \
							    .target = (return_address), \
							    .offset = -(word) },        \
	}

static const struct unwind_rule x86_64_rules[] = { X86_RULE(7, 16, 8, 0), X86_RULE(7, 16, 8, 1),
						   X86_RULE(7, 16, 8, 2) };
static const struct unwind_rule i386_rules[] = { X86_RULE(4, 8, 4, 0), X86_RULE(4, 8, 4, 1),
						 X86_RULE(4, 8, 4, 2) };
static const struct unwind_rule arm64_rule = {
	.return_register = 30,
	.cfa = { .kind = RECOVER_FROM_REGISTER, .source = 31 },
};

static bool has_at(struct bytes code, uint64_t offset, const char *bytes)
{
	size_t size = strlen(bytes);

	return offset < code.size && size <= code.size - offset &&
	       memcmp(code.data + offset, bytes, size) == 0;
}

static bool pushes_got_entry(struct bytes code, uint64_t offset)
{
	return has_at(code, offset, "\xff\x35") || has_at(code, offset, "\xff\xb3");
}

/*
 * To bind lazily, an x86 stub pushes its number and makes a direct jump to the PLT's first entry,
 * which pushes a word of the GOT and jumps to the loader.
 */
static unsigned words_pushed(struct bytes code, uint64_t offset)
{
	const uint64_t push_size = 6;

	if (offset < FIRST_ENTRY_SIZE && pushes_got_entry(code, offset - push_size))
		return 2;
	return pushes_got_entry(code, offset) || has_at(code, offset, "\xe9") ||
	       has_at(code, offset, "\xf2\xe9");
}

/* __x86.get_pc_thunk is "mov (%esp), %REGISTER; ret", and the linker's copy may have no CFI. */
static bool is_in_pc_thunk(const struct elf_file *program, struct link_addr address)
{
	const struct elf_section *text = elf_file_section(program, ".text");
	const uint64_t move_size = 3;

	if (!text || program->arch != ARCH_I386)
		return false;

	uint64_t start = address.value - text->header.sh_addr;

	if (has_at(text->data, start, "\xc3"))
		start -= move_size;
	return has_at(text->data, start, "\x8b") && has_at(text->data, start + 2, "\x24\xc3");
}

static const struct unwind_rule *plt_rule(enum arch arch, struct bytes code, uint64_t offset)
{
	if (arch == ARCH_X86_64)
		return &x86_64_rules[words_pushed(code, offset)];
	if (arch == ARCH_I386)
		return &i386_rules[words_pushed(code, offset)];
	return arch == ARCH_ARM64 ? &arm64_rule : NULL;
}

const struct unwind_rule *stub_rule_at(const struct elf_file *program, struct link_addr address)
{
	struct plt_sections sections = plt_sections_of(program);
	const struct elf_section *plt = plt_section_at(&sections, address);
	uint64_t entry = program->header.e_entry;

	if (plt)
		return plt_rule(program->arch, plt->data, address.value - plt->header.sh_addr);
	if (is_in_pc_thunk(program, address))
		return &i386_rules[0];
	return entry && address.value - entry < ENTRY_CODE_SIZE ? &outermost : NULL;
}
