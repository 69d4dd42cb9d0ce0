#include "disasm/llvm.h"

#include "disasm/encoding.h"
#include "disasm/llvm_library.h"

struct llvm_target {
	const char *name, *triple;
	const char *features; /* LLVM complains on stderr about any that it does not know */
	const char *comment_marker;
	enum target_form (*follow)(const struct llvm_instruction *, struct instruction *);
};

struct llvm_disassembler {
	struct disassembler base;
	struct disasm_options options;
	struct llvm_target target;
	struct llvm_library library;
	void *context;
	struct known_registers known;
};

static const char *arm64_features(unsigned version)
{
	if (version >= 15)
		return "+all";
	if (version == 14)
		return "+v8.8a,+sve2,+sve2-aes,+sve2-sha3,+sve2-sm4,+sve2-bitperm,+mte,+sme,+crypto,"
		       "+sha3,+sm4,+fp16fml,+f32mm,+f64mm,+ls64,+rand,+spe,+tme";
	return "+v8.6a,+sve2,+mte,+crypto,+sha3,+sm4,+fp16fml,+rand,+spe,+tme";
}

static const char *riscv_features(unsigned version)
{
	if (version >= 19)
		return "+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbc,+zbs,+zfh,+zicbom,+zicbop,+zicboz,"
		       "+zihintpause,+zawrs,+zcb,+zfa,+zicond,+zacas,+zabha,+zvbb,+h,+svinval";
	if (version >= 14)
		return "+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbc,+zbs,+zfh";
	return "+m,+a,+f,+d,+c";
}

/* The result has a NULL name for an architecture that is not supported. */
static struct llvm_target target_for(const struct disasm_options *options, unsigned version)
{
	switch (options->arch) {
	case ARCH_ARM64:
		return (struct llvm_target){
			.name = "AArch64",
			.triple = "aarch64-linux-gnu",
			.features = arm64_features(version),
			.comment_marker = "//",
			.follow = arm64_follow,
		};
	case ARCH_ARM:
		return (struct llvm_target){
			.name = "ARM",
			.triple = options->is_thumb ? "thumbv8a-linux-gnueabihf"
						    : "armv8a-linux-gnueabihf",
			.features = "+neon,+fp-armv8,+crypto,+crc",
			.comment_marker = "@",
			.follow = arm_follow,
		};
	case ARCH_RISCV64:
	case ARCH_RISCV32:
		return (struct llvm_target){
			.name = "RISCV",
			.triple = options->arch == ARCH_RISCV64 ? "riscv64-linux-gnu"
								: "riscv32-linux-gnu",
			.features = riscv_features(version),
			.comment_marker = "#",
			.follow = riscv_follow,
		};
	case ARCH_UNKNOWN:
	case ARCH_X86_64:
	case ARCH_I386:
	case ARCH_POWERPC64:
	case ARCH_POWERPC:
	case ARCH_S390:
	case ARCH_MIPS:
	case ARCH_LOONGARCH:
		break;
	}
	return (struct llvm_target){ 0 };
}

/* LLVM writes "\tMNEMONIC\tOPERANDS". */
static void split_line(char *line, struct llvm_instruction *llvm)
{
	char *mnemonic = line + strspn(line, " \t");
	char *end = mnemonic + strcspn(mnemonic, " \t\n");
	char *operands = end + strspn(end, " \t");

	operands[strcspn(operands, "\n")] = '\0';
	for (char *tab = operands; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	*end = '\0';
	llvm->mnemonic = mnemonic;
	llvm->operands = operands;
}

static void spell(struct llvm_disassembler *self, const struct llvm_instruction *llvm,
		  enum target_form form, uint64_t target)
{
	struct text *text = &self->base.text;

	text_puts(text, llvm->mnemonic);
	if (*llvm->operands)
		pad_mnemonic(text);
	if (form == TARGET_LAST_OPERAND) {
		text_put(text, llvm->operands,
			 (size_t)(last_operand(llvm->operands) - llvm->operands));
		text_put_hex(text, target, 0);
	} else {
		text_puts(text, llvm->operands);
	}
	if (form == TARGET_COMMENT)
		put_target_comment(text, self->target.comment_marker, target);
}

static bool decode(struct disassembler *base, struct bytes code, struct instruction *instruction)
{
	struct llvm_disassembler *self = container_of(base, struct llvm_disassembler, base);
	struct llvm_instruction llvm = {
		.word = first_word(code),
		.is_thumb = self->options.is_thumb,
		.known = &self->known,
	};
	char line[INSTRUCTION_TEXT_SIZE];

	instruction->size = (uint8_t)self->library.decode(self->context, code.data, code.size,
							  instruction->address, line, sizeof(line));
	if (!instruction->size) {
		instruction->size = encoded_size(self->options.arch, llvm.is_thumb, code);
		self->known.mask = 0;
		return false;
	}
	split_line(line, &llvm);

	enum target_form form = self->target.follow(&llvm, instruction);

	if (self->options.arch == ARCH_ARM || self->options.arch == ARCH_RISCV32)
		instruction->target &= UINT32_MAX;
	if (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_BRANCH)
		self->known.mask = 0;
	spell(self, &llvm, form, instruction->target);
	return true;
}

static void forget(struct disassembler *base)
{
	static const uint8_t thumb_nop[] = { 0x00, 0xbf };
	struct llvm_disassembler *self = container_of(base, struct llvm_disassembler, base);
	char line[INSTRUCTION_TEXT_SIZE];

	self->known.mask = 0;
	/* LLVM remembers an open IT block, which holds up to four instructions. */
	for (int i = 0; self->options.arch == ARCH_ARM && self->options.is_thumb && i < 4; i++)
		self->library.decode(self->context, thumb_nop, sizeof(thumb_nop), 0, line,
				     sizeof(line));
}

static void destroy(struct disassembler *base)
{
	struct llvm_disassembler *self = container_of(base, struct llvm_disassembler, base);

	if (self->context)
		self->library.dispose(self->context);
	llvm_library_close(&self->library);
	free(self);
}

struct error *llvm_disassembler_create(const struct disasm_options *options,
				       struct disassembler **disassembler)
{
	const char *name = target_for(options, 0).name;

	if (!name)
		return error_new(ERROR_UNSUPPORTED, "cannot disassemble %s code",
				 arch_name(options->arch));

	struct llvm_disassembler *self = TRY_ALLOC(calloc(1, sizeof(*self)));
	AUTO(disassembler_destroyp) struct disassembler *owner = &self->base;

	self->base = (struct disassembler){ decode, forget, destroy };
	self->options = *options;
	TRY(llvm_library_open(name, &self->library));
	self->target = target_for(options, self->library.version);
	self->context = self->library.create(self->target.triple, "", self->target.features, NULL,
					     0, NULL, NULL);
	if (!self->context)
		return error_new(ERROR_UNSUPPORTED, "LLVM has no disassembler for %s",
				 self->target.triple);
	*disassembler = TAKE(owner);
	return NULL;
}
