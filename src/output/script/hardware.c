#include "output/script/hardware.h"

#include "base/cursor.h"
#include "output/script/fields.h"
#include "recording/data_source.h"
#include "recording/registers.h"

static void put_branch_end(struct text *text, const struct frame *frame,
			   struct runtime_addr address, uint64_t form, struct frame_style style)
{
	if (form == SCRIPT_FIELD_BRSTACKSYM) {
		script_put_symbol(text, frame, frame->place,
				  (struct frame_style){ SCRIPT_FIELD_SYM | SCRIPT_FIELD_SYMOFF });
	} else {
		bool is_relative = form == SCRIPT_FIELD_BRSTACKOFF && frame_object(frame) &&
				   !object_is_in_kernel(frame_object(frame));

		text_puts(text, "0x");
		text_put_hex(text, is_relative ? frame->place.offset.value : address.value, 0);
	}
	script_put_dso(text, frame, style);
}

static void put_branch_flags(struct text *text, const struct sample_branch *branch)
{
	enum {
		TYPE_IS_EXTENDED = 15
	};
	static const char *const types[] = {
		"",	  "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",	"SYSCALL",
		"SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX",
	};
	static const char *const extended_types[] = {
		"FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
		"ARCH_2",     "ARCH_3",	    "ARCH_4",	  "ARCH_5",
	};
	static const char *const speculations[] = {
		"-",
		"SPEC_WRONG_PATH",
		"NON_SPEC_CORRECT_PATH",
		"SPEC_CORRECT_PATH",
	};

	text_puts(text, branch->mispredicted ? "/M" : branch->predicted ? "/P" : "/-");
	text_puts(text, branch->in_transaction ? "/X" : "/-");
	text_puts(text, branch->aborted ? "/A/" : "/-/");
	text_put_unsigned(text, branch->cycles, 0);
	text_put_char(text, '/');
	text_puts(text, branch->type == TYPE_IS_EXTENDED
				? NAME_IN(extended_types, branch->new_type, "")
				: NAME_IN(types, branch->type, ""));
	text_put_char(text, '/');
	text_puts(text, NAME_IN(speculations, branch->speculation, ""));
	text_put_char(text, ' ');
}

void script_put_branches(struct text *text, const struct resolved_sample *sample, uint64_t form,
			 struct frame_style style)
{
	for (size_t i = 0; i < sample->branch_count; i++) {
		struct resolved_branch branch = resolved_branch(sample, i);

		if (form != SCRIPT_FIELD_BRSTACKSYM)
			text_put_char(text, ' ');
		put_branch_end(text, branch.from, branch.recorded.from, form, style);
		text_put_char(text, '/');
		put_branch_end(text, branch.to, branch.recorded.to, form, style);
		put_branch_flags(text, &branch.recorded);
	}
}

void script_put_register_name(struct text *text, enum arch arch, unsigned number)
{
	const char *name = register_name(arch, number);

	text_puts(text, name ?: "r");
	if (!name)
		text_put_unsigned(text, number, 0);
}

/* Pads what was appended since `start` with spaces on its left. */
static void align_right(struct text *text, size_t start, size_t width)
{
	size_t length = text->size - start;

	text_pad_to(text, start + width);
	if (!text->failed && length < width) {
		memmove(text->data + text->size - length, text->data + start, length);
		memset(text->data + start, ' ', width - length);
	}
}

void script_put_registers(struct text *text, const struct sample_registers *registers,
			  enum arch arch)
{
	size_t index = 0;

	if (!registers->abi)
		return;
	text_puts(text, " ABI:");
	text_put_unsigned(text, registers->abi, 0);
	text_put_char(text, ' ');
	for (uint64_t left = registers->mask; left; left &= left - 1) {
		size_t start = text->size;

		script_put_register_name(text, arch, (unsigned)__builtin_ctzll(left));
		align_right(text, start, strlen("FLAGS"));
		text_puts(text, ":0x");
		text_put_hex(text, load_u64(registers->values, index++), 0);
		text_put_char(text, ' ');
	}
}

void script_put_data_source(struct text *text, uint64_t value)
{
	static const struct {
		const char *label;
		data_source_printer *put;
	} parts[] = {
		{ " |OP ", data_source_put_operation }, { "|LVL ", data_source_put_level },
		{ "|SNP ", data_source_put_snoop },	{ "|TLB ", data_source_put_tlb },
		{ "|LCK ", data_source_put_lock },	{ "|BLK  ", data_source_put_block },
	};

	text_put_hex(text, value, 16);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		text_puts(text, parts[i].label);
		parts[i].put(text, value);
	}
}

void script_put_page_size(struct text *text, uint64_t size)
{
	const char *unit = "BKMG";

	if (!size) {
		text_puts(text, " N/A");
		return;
	}
	for (; size >= 1024 && unit[1]; unit++)
		size /= 1024;
	text_put_char(text, ' ');
	text_put_unsigned(text, size, 0);
	text_put_char(text, *unit);
}
