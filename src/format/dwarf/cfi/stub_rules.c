#include "format/dwarf/cfi/stub_rules.h"

#include <dwarf.h>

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

/* clang-format off */
static const uint8_t after_clone_cfa[] = { /* rsp + (rax ? 8 : 0) */
	DW_OP_breg7, 0, DW_OP_breg0, 0, DW_OP_lit0, DW_OP_ne, DW_OP_lit8, DW_OP_mul, DW_OP_plus,
};
static const uint8_t after_clone_return[] = { /* rax ? *rsp : 0 */
	DW_OP_lit0, DW_OP_breg0, 0, DW_OP_lit0, DW_OP_eq, DW_OP_bra, 3, 0, DW_OP_breg7, 0, DW_OP_deref,
};
/* clang-format on */

#define COMPUTED(number, code)                                                      \
	{                                                                           \
		RECOVER_FROM_EXPRESSION, (number), .expression_size = sizeof(code), \
						   .expression = (code)             \
	}

/* After the system call the parent is about to return. The child, with 0 in rax, has no caller. */
static const struct unwind_rule after_clone_rule = {
	.return_register = 16,
	.cfa = COMPUTED(0, after_clone_cfa),
	.saved_count = 1,
	.saved = &(const struct register_recovery)COMPUTED(16, after_clone_return),
};

/* Instructions without CFI that are known by their bytes, among which '?' stands for any. */
struct known_code {
	enum arch arch;
	const char *bytes;
	size_t size;
	const struct unwind_rule *rule;
};

#define KNOWN_CODE(arch, bytes, rule)                      \
	{                                                  \
		(arch), (bytes), sizeof(bytes) - 1, (rule) \
	}

static const struct known_code known_codes[] = {
	/* __x86.get_pc_thunk: mov (%esp), %REGISTER; ret */
	KNOWN_CODE(ARCH_I386, "\x8b?\x24\xc3", &i386_rules[0]),
	/* glibc's clone and clone3: syscall; test %rax, %rax; jl; je; ret */
	KNOWN_CODE(ARCH_X86_64, "\x0f\x05\x48\x85\xc0\x7c?\x74\x01\xc3", &after_clone_rule),
	/* musl's clone: syscall; test %eax, %eax; jne; xor %ebp, %ebp */
	KNOWN_CODE(ARCH_X86_64, "\x0f\x05\x85\xc0\x75\x0f\x31\xed", &after_clone_rule),
	/* musl's clone calls the child's function: xor %ebp, %ebp; pop %rdi; call *%r9 */
	KNOWN_CODE(ARCH_X86_64, "\x31\xed\x5f\x41\xff\xd1", &outermost),
	/* musl's clone on arm64: ldp x1, x0, [sp], #16; blr x1 */
	KNOWN_CODE(ARCH_ARM64, "\xe1\x03\xc1\xa8\x20\x00\x3f\xd6", &outermost),
};

static bool is_at(const struct known_code *known, struct bytes code, uint64_t offset)
{
	if (offset > code.size || known->size > code.size - offset)
		return false;
	for (size_t i = 0; i < known->size; i++)
		if (known->bytes[i] != '?' && (uint8_t)known->bytes[i] != code.data[offset + i])
			return false;
	return true;
}

static const struct known_code *find_known_code(const struct elf_file *program,
						struct link_addr address, struct link_addr *start)
{
	const struct elf_section *text = elf_file_section(program, ".text");

	for (size_t i = 0; text && i < ARRAY_SIZE(known_codes); i++) {
		const struct known_code *known = &known_codes[i];

		for (size_t into = 0; known->arch == program->arch && into < known->size; into++) {
			if (is_at(known, text->data, address.value - into - text->header.sh_addr)) {
				*start = LINK_ADDR(address.value - into);
				return known;
			}
		}
	}
	return NULL;
}

uint64_t stub_extent_at(const struct elf_file *program, struct link_addr address,
			struct link_addr *start)
{
	const struct known_code *known = find_known_code(program, address, start);

	return known ? known->size : 0;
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

	struct link_addr start;
	const struct known_code *known = find_known_code(program, address, &start);

	if (known)
		return known->rule;
	return entry && address.value - entry < ENTRY_CODE_SIZE ? &outermost : NULL;
}
