/*
 * The fuzzers' seed library. It is tiny, but has inlines, cold parts, PLT stubs and every kind of
 * CFI rule.
 */
int imported(int value);
int branch(int value);
int leaf(int value);
int mangled(int value) __asm__("_ZN4demo3BoxIiE4openEPKcRS1_");

int counter;

static inline __attribute__((always_inline)) int inner(int value)
{
	return imported(value) * counter;
}

static inline __attribute__((always_inline)) int outer(int value)
{
	if (value < 0)
		__builtin_abort();
	return inner(value) + inner(value + 1);
}

int leaf(int value)
{
	return value + counter;
}

int branch(int value)
{
	return value & 1 ? outer(value) : leaf(value) + 1;
}

int mangled(int value)
{
	volatile char *room = __builtin_alloca((unsigned)value);

	room[0] = 1;
	return branch(room[0]) + 1;
}

__asm__(".text\n"
	".globl unusual\n"
	".type unusual, %function\n"
	"unusual: .cfi_startproc\n"
	".cfi_signal_frame\n"
	"nop\n"
	".cfi_remember_state\n"
	/* def_cfa_expression: breg7 8, dup, deref, lit15, and, plus */
	".cfi_escape 0x0f, 7, 0x77, 8, 0x12, 0x06, 0x3f, 0x1a, 0x22\n"
	/* expression for r6: breg7 16. val_expression for r3: lit1, bra 1, nop, lit2 */
	".cfi_escape 0x10, 6, 2, 0x77, 16, 0x16, 3, 6, 0x31, 0x28, 1, 0, 0x96, 0x32\n"
	"nop; nop; nop; nop\n"
	".cfi_restore_state\n"
	".cfi_register 12, 13\n"
	".cfi_undefined 14\n"
	"nop; nop; nop; nop\n"
	".cfi_endproc\n"
	".size unusual, . - unusual\n");
