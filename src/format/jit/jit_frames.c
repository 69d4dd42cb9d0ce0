#include "format/jit/jit_frames.h"

#include "format/dwarf/cfi/frame_program.h"

/* A load's table is searched from its start, and usually has one CIE and one FDE. */
#define MOST_TABLE_ENTRIES 1024

bool jitdump_rule_at(const struct jit_details *details, enum arch arch, uint64_t offset,
		     struct jit_rule *rule)
{
	const struct elf_file encoding = { .is_64_bit = !arch_is_32_bit(arch),
					   .is_swapped = details->is_swapped };
	/* Runtimes encode addresses for the place that `perf inject` gives the table. */
	const struct frame_section section = {
		.file = &encoding,
		.bytes = details->eh_frame,
		.address = details->first_address + align_up(details->code.size, sizeof(uint64_t)),
	};
	struct link_addr address = LINK_ADDR(details->first_address + offset);
	struct frame_entry entry;
	uint64_t at = 0, next;

	for (size_t i = 0; i < MOST_TABLE_ENTRIES && (next = frame_entry_next(&section, at));
	     i++, at = next)
		if (frame_entry_read(&section, at, &entry) &&
		    address.value - entry.start.value < entry.size)
			return frame_program_run(&section, &entry, address, &rule->rule,
						 rule->saved, NULL);
	return false;
}

/*
 * `frames` has a letter for each byte of the code: 'n' where the trampoline has no frame, 'f' where
 * it has one of 16 bytes, and '.' where no thread can stand. A caller stands in its call's last
 * byte.
 */
struct python_trampoline {
	enum arch arch;
	bool saves_frame_pointer;
	const char *frames;
};

/* The second trampoline of each x86 pair begins with endbr64. */
static const struct python_trampoline trampolines[] = {
	/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
	{ ARCH_X86_64, false, "n...fff...n" },
	{ ARCH_X86_64, false, "n...n...fff...n" },
	/* push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret */
	{ ARCH_X86_64, true, "nf..fffn" },
	{ ARCH_X86_64, true, "n...nf..fffn" },
	/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x3; ldp x29, x30, [sp], 16; ret */
	{ ARCH_ARM64, true, "n...f...f..ff...n..." },
	/* With pointer authentication, paciasp comes first and autiasp precedes the ret. */
	{ ARCH_ARM64, true, "n...n...f...f..ff...n...n..." },
};

static const struct python_trampoline *trampoline_of(const struct jit_code *code, enum arch arch)
{
	if (!has_python_name(code))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(trampolines); i++)
		if (trampolines[i].arch == arch && strlen(trampolines[i].frames) == code->size)
			return &trampolines[i];
	return NULL;
}

static void add_saved(struct jit_rule *rule, uint8_t number, int32_t offset)
{
	rule->saved[rule->rule.saved_count++] =
		(struct register_recovery){ RECOVER_AT_CFA, .target = number, .offset = offset };
}

bool python_trampoline_rule_at(const struct jit_code *code, enum arch arch, uint64_t offset,
			       struct jit_rule *rule)
{
	const struct python_trampoline *trampoline = trampoline_of(code, arch);

	if (!trampoline || offset >= code->size || trampoline->frames[offset] == '.')
		return false;

	/* An x86 call pushes the return address, and an arm64 call leaves it in x30. */
	bool is_x86 = arch == ARCH_X86_64, has_frame = trampoline->frames[offset] == 'f';
	uint8_t stack_pointer = is_x86 ? 7 : 31, frame_pointer = is_x86 ? 6 : 29;

	rule->rule = (struct unwind_rule){
		.return_register = is_x86 ? 16 : 30,
		.only_loads = true,
		.cfa = { RECOVER_FROM_REGISTER, .source = stack_pointer,
			 .offset = has_frame ? 16 : 8 * is_x86 },
		.saved = rule->saved,
	};
	if (has_frame && trampoline->saves_frame_pointer)
		add_saved(rule, frame_pointer, -16);
	if (has_frame || is_x86)
		add_saved(rule, rule->rule.return_register, -8);
	return true;
}
