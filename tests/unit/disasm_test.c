#include "disasm/disasm.h"

#include "base/scan.h"
#include "unit.h"

struct expected {
	const char *hex, *text;
	enum instruction_flow flow;
	uint64_t target;
};

static struct disassembler *create(struct disasm_options options)
{
	struct disassembler *disassembler = NULL;
	struct error *error = disassembler_create(&options, &disassembler);

	if (error && error->code == ERROR_UNSUPPORTED) {
		error_free(error);
		skip(); /* no LLVM here */
	} else {
		assert_ok(error);
	}
	return disassembler;
}

static struct bytes from_hex(const char *hex, uint8_t *buffer)
{
	size_t size = strlen(hex) / 2;

	for (size_t i = 0; i < size; i++)
		buffer[i] = (uint8_t)(hex_digit(hex[2 * i]) * 16 + hex_digit(hex[2 * i + 1]));
	return (struct bytes){ buffer, size };
}

/* The instructions follow one another from 0x1000. A NULL text is not compared. */
static void check(struct disasm_options options, const struct expected *rows)
{
	struct disassembler *disassembler = create(options);
	uint8_t buffer[INSTRUCTION_MAX_SIZE];
	struct instruction instruction;

	for (uint64_t address = 0x1000; rows->hex; address += instruction.size, rows++) {
		struct bytes code = from_hex(rows->hex, buffer);

		disassemble_next(disassembler, code, address, &instruction);
		if (rows->text)
			assert_string_equal(instruction.text, rows->text);
		assert_int_equal(instruction.size, code.size);
		assert_int_equal(instruction.flow, rows->flow);
		assert_int_equal(instruction.has_target ? instruction.target : 0, rows->target);
	}
	disassembler_destroy(disassembler);
}

TEST(x86_flow_and_targets)
{
	static const struct expected rows[] = {
		{ "e8fb0f0000", "call   2000", FLOW_CALL, 0x2000 },
		{ "75f9", "jne    1000", FLOW_BRANCH, 0x1000 },
		{ "ff25f30f0000", "jmp    *0xff3(%rip)        # 2000", FLOW_JUMP, 0x2000 },
		{ "ffd0", "call   *%rax", FLOW_CALL },
		{ "f3c3", "repz ret", FLOW_RETURN },
		{ "06", ".byte  0x06" },
		{ "e8", ".byte  0xe8" },
		{ 0 },
	};

	check((struct disasm_options){ ARCH_X86_64 }, rows);
}

TEST(i386_targets_wrap_around)
{
	static const struct expected rows[] = {
		{ "e9fbdfffff", "jmp    fffff000", FLOW_JUMP, 0xfffff000 },
		{ 0 },
	};

	check((struct disasm_options){ ARCH_I386 }, rows);
}

TEST(arm64_flow_and_targets)
{
	static const struct expected rows[] = {
		{ "00040094", "bl     2000", FLOW_CALL, 0x2000 },
		{ "e1ffff54", "b.ne   1000", FLOW_BRANCH, 0x1000 },
		{ "000000d0", "adrp   x0, 3000" },
		{ "010840f9", "ldr    x1, [x0, #16]        // 3010", FLOW_NEXT, 0x3010 },
		{ "00800091", "add    x0, x0, #32        // 3020", FLOW_NEXT, 0x3020 },
		{ "010840f9", "ldr    x1, [x0, #16]" }, /* x0 no longer holds the page */
		{ "20003fd6", "blr    x1", FLOW_CALL },
		{ "ff0b5fd6", "retaa", FLOW_RETURN },
		{ "ffffffff", ".byte  0xff,0xff,0xff,0xff" },
		{ 0 },
	};

	check((struct disasm_options){ ARCH_ARM64 }, rows);
}

TEST(arm_and_thumb_flow_and_targets)
{
	static const struct expected arm[] = {
		{ "fe0300eb", "bl     2000", FLOW_CALL, 0x2000 },
		{ "fdffff9a", "bls    1000", FLOW_BRANCH, 0x1000 },
		{ "04009fe5", "ldr    r0, [pc, #4]        @ 1014", FLOW_NEXT, 0x1014 },
		{ "0100c0e3", "bic    r0, r0, #1" },
		{ "1080bde8", "pop    {r4, pc}", FLOW_RETURN },
		{ 0 },
	};
	static const struct expected thumb[] = {
		{ "08b1", "cbz    r0, 1006", FLOW_BRANCH, 0x1006 },
		{ "00f0feef", "blx    2000", FLOW_CALL, 0x2000 },
		{ "08bf", "it     eq" },
		{ "0120", "moveq  r0, #1" },
		{ "7047", "bx     lr", FLOW_RETURN },
		{ 0 },
	};

	check((struct disasm_options){ ARCH_ARM }, arm);
	check((struct disasm_options){ ARCH_ARM, .is_thumb = true }, thumb);
}

TEST(riscv_flow_and_targets)
{
	static const struct expected rows[] = {
		{ "97100000", "auipc  ra, 1" },
		{ "e780c0ff", NULL, FLOW_CALL, 0x1ffc },
		{ "65dd", "beqz   a0, 1000", FLOW_BRANCH, 0x1000 },
		{ "ddbf", "j      1000", FLOW_JUMP, 0x1000 },
		{ "8280", "ret", FLOW_RETURN },
		{ 0 },
	};

	check((struct disasm_options){ ARCH_RISCV64 }, rows);
}

TEST(a_lone_instruction_owes_nothing_to_the_last)
{
	struct disassembler *thumb = create((struct disasm_options){ ARCH_ARM, .is_thumb = true });
	struct instruction instruction;
	uint8_t buffer[2];

	disassemble(thumb, from_hex("08bf", buffer), 0, &instruction);
	disassemble(thumb, from_hex("0120", buffer), 2, &instruction);
	assert_string_equal(instruction.text, "movs   r0, #1");
	disassembler_destroy(thumb);
}

TEST(any_bytes_make_progress)
{
	static const struct disasm_options all[] = {
		{ ARCH_X86_64 },
		{ ARCH_X86_64, .intel_syntax = true },
		{ ARCH_I386 },
		{ ARCH_ARM64 },
		{ ARCH_ARM, .is_thumb = true },
		{ ARCH_ARM },
		{ ARCH_RISCV64 },
		{ ARCH_RISCV32 },
	};
	struct instruction instruction;
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		struct disassembler *disassembler = create(all[i]);

		for (int round = 0; round < 50000; round++) {
			uint64_t words[] = { next_random(&seed), next_random(&seed) };
			struct bytes code = { (const uint8_t *)words, 1 + next_random(&seed) % 16 };

			disassemble_next(disassembler, code, next_random(&seed), &instruction);
			assert_in_range(instruction.size, 1, code.size);
			assert_memory_equal(instruction.bytes, code.data, instruction.size);
			assert_true(instruction.text[0]);
		}
		disassembler_destroy(disassembler);
	}
}

TEST(other_architectures_are_refused)
{
	struct disassembler *disassembler;

	assert_fails(disassembler_create(&(struct disasm_options){ ARCH_S390 }, &disassembler),
		     "cannot disassemble s390");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_flow_and_targets),
		cmocka_unit_test(i386_targets_wrap_around),
		cmocka_unit_test(arm64_flow_and_targets),
		cmocka_unit_test(arm_and_thumb_flow_and_targets),
		cmocka_unit_test(riscv_flow_and_targets),
		cmocka_unit_test(a_lone_instruction_owes_nothing_to_the_last),
		cmocka_unit_test(any_bytes_make_progress),
		cmocka_unit_test(other_architectures_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
