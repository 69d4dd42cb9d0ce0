#include "format/elf/plt_stub.h"

#include <elf.h>

#include "base/cursor.h"

#define X86_STUB_SIZE 16

#define ARM64_BTI_C 0xd503245f
#define ARM64_BR_X17 0xd61f0220
#define ARM64_LONGEST_STUB 24

#define RISCV_STUB_SIZE 16

/* Instructions are little-endian on all supported architectures, even where data is not. */
static struct cursor over_code(struct bytes code)
{
	return cursor_over(code.data, code.size, HOST_IS_BIG_ENDIAN);
}

static bool skip(struct cursor *code, const char *opcode)
{
	size_t size = strlen(opcode);

	return size <= code->left && memcmp(code->next, opcode, size) == 0 &&
	       cursor_take(code, size);
}

static struct plt_stub x86_stub(enum plt_target kind, struct cursor *code)
{
	uint32_t operand = cursor_u32(code);

	return (struct plt_stub){ code->overrun ? PLT_NO_STUB : kind, operand, X86_STUB_SIZE };
}

static struct plt_stub decode_x86_64(struct bytes bytes, struct link_addr address)
{
	struct cursor code = over_code(bytes);

	if (skip(&code, "\xf3\x0f\x1e\xfa") && skip(&code, "\x68")) /* endbr64; push */
		return x86_stub(PLT_RELOCATION_INDEX, &code);
	if (skip(&code, "\x41\xbb")) /* mov $index,%r11d */
		cursor_u32(&code);
	skip(&code, "\xf2"); /* bnd */

	struct plt_stub stub = x86_stub(skip(&code, "\xff\x25") ? PLT_SLOT : PLT_NO_STUB, &code);

	stub.target = address.value + (bytes.size - code.left) + sign_extend(stub.target, 32);
	return stub;
}

static struct plt_stub decode_i386(struct bytes bytes, struct link_addr address UNUSED)
{
	struct cursor code = over_code(bytes);

	if (skip(&code, "\xf3\x0f\x1e\xfb") && skip(&code, "\x68")) /* endbr32; push */
		return x86_stub(PLT_RELOCATION_OFFSET, &code);
	if (skip(&code, "\xb9")) /* mov $offset,%ecx */
		cursor_u32(&code);
	if (skip(&code, "\xff\xa3")) /* jmp *offset(%ebx) */
		return x86_stub(PLT_GOT_OFFSET, &code);
	return x86_stub(skip(&code, "\xff\x25") ? PLT_SLOT : PLT_NO_STUB, &code);
}

/* [bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; ...; br x17 */
static struct plt_stub decode_arm64(struct bytes bytes, struct link_addr address)
{
	struct cursor code =
		over_code((struct bytes){ bytes.data, MIN(bytes.size, ARM64_LONGEST_STUB) });
	size_t available = code.left;
	uint32_t adrp = cursor_u32(&code);

	if (adrp == ARM64_BTI_C) {
		adrp = cursor_u32(&code);
		address.value += sizeof(adrp);
	}

	uint32_t load = cursor_u32(&code);
	uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
	uint64_t slot = ((address.value >> 12) + pages) << 12 | (load >> 10 & 0x1ff) << 3;

	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xfff803ff) != 0xf9400211)
		return (struct plt_stub){ PLT_NO_STUB };
	while (code.left) {
		if (cursor_u32(&code) == ARM64_BR_X17)
			return (struct plt_stub){ PLT_SLOT, slot, available - code.left };
	}
	return (struct plt_stub){ PLT_NO_STUB };
}

/* auipc t3, HIGH; ld t3, LOW(t3); jalr t1, t3 */
static struct plt_stub decode_riscv64(struct bytes bytes, struct link_addr address)
{
	struct cursor code = over_code(bytes);
	uint32_t auipc = cursor_u32(&code);
	uint32_t load = cursor_u32(&code);
	uint64_t distance = sign_extend(auipc & 0xfffff000, 32) + sign_extend(load >> 20, 12);

	if ((auipc & 0xfff) != 0xe17 || (load & 0xfffff) != 0xe3e03)
		return (struct plt_stub){ PLT_NO_STUB };
	return (struct plt_stub){ PLT_SLOT, address.value + distance, RISCV_STUB_SIZE };
}

static const struct plt_format formats[] = {
	{ ARCH_X86_64, 8, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE,
	  decode_x86_64 },
	{ ARCH_I386, 8, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE, decode_i386 },
	{ ARCH_ARM64, 4, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE,
	  decode_arm64 },
	{ ARCH_RISCV64, 16, R_RISCV_JUMP_SLOT, R_RISCV_64, R_RISCV_IRELATIVE, decode_riscv64 },
};

const struct plt_format *plt_format_of(enum arch arch)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (formats[i].arch == arch)
			return &formats[i];
	}
	return NULL;
}
